package serverless

import (
	"cmp"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

const sharedRoleID = "IamRoleLambdaExecution"

// role is one that is generated. It is nil for one that the user brings, to which nothing is added.
type role struct{ properties, statements *node }

func isARN(text string) bool { return strings.HasPrefix(text, "arn:") }

func (r *role) allow(resource *node, actions ...string) {
	if r == nil || resource == nil {
		return
	}
	allowed := list(resource)
	for _, action := range actions {
		allowed.Items = append(allowed.Items, text(resource, action))
	}
	r.statements.Items = append(r.statements.Items, object(resource, "Effect", "Allow", "Action", allowed, "Resource", resource))
}

func (c *compiler) newRole(id string, at, name *node) *role {
	r := &role{statements: list(at)}
	r.properties = c.add(id, "AWS::IAM::Role", object(at, "RoleName", name,
		"Policies", list(at, object(at, "PolicyDocument", object(at, "Statement", r.statements)))))
	// They are two, as the framework's are, since what the user merges into the role goes by position.
	r.allow(text(at, "*"), "logs:CreateLogStream", "logs:CreateLogGroup", "logs:TagResource")
	r.allow(text(at, "*"), "logs:PutLogEvents")
	return r
}

func (r *role) grant(statements, managedPolicies value) {
	for _, statement := range statements.items("a role's statements") {
		if statement.collection("a role's statement", yamlfile.Map) {
			r.statements.Items = append(r.statements.Items, statement.out())
		}
	}
	if managed := managedPolicies.out(); managed != nil {
		appendTo(r.properties, "ManagedPolicyArns", managed)
	}
}

// providersRole returns the settings of the shared role, which are not set if the user brings a role.
func (c *compiler) providersRole() (settings, brought value) {
	role := c.provider.get("iam", "role")
	if role.isSettings() || !role.isSet() {
		return role, c.provider.get("role")
	}
	return value{r: c.resolver, at: role.at}, role
}

func (c *compiler) providersGrants() (statements, managedPolicies value) {
	settings, _ := c.providersRole()
	return settings.get("statements").or(c.provider.get("iamRoleStatements")),
		settings.get("managedPolicies").or(c.provider.get("iamManagedPolicies"))
}

func (c *compiler) compileSharedRole() {
	settings, brought := c.providersRole()
	if brought.isSet() {
		return
	}
	statements, managed := c.providersGrants()
	name := cmp.Or(settings.get("name").out(), text(settings.at, c.prefix+"-"+stack.Region+"-lambdaRole"))
	c.sharedRole = c.newRole(sharedRoleID, statements.at, name)
	c.sharedRole.grant(statements, managed)
}

// compileRole returns the function's Role.
func (f *function) compileRole() *node {
	s, at := f.settings, f.settings.at
	shared, brought := f.providersRole()
	own := s.get("iam", "role")
	if own.isSet() && !own.isSettings() {
		brought = own
	}
	// Version 4 has what serverless-iam-roles-per-function did, and still takes that plugin's settings.
	statements := own.get("statements")
	if f.isVersion4() || f.uses("serverless-iam-roles-per-function") {
		statements = statements.or(s.get("iamRoleStatements"))
	}
	perFunction := shared.get("mode").text() == "perFunction"
	asksForOwn := own.isSettings() || own.node == nil && statements.isSet()
	givenOwn := perFunction && !brought.isSet()
	if !s.get("role").isSet() && (asksForOwn || givenOwn) {
		id := f.stem + sharedRoleID
		f.role = f.newRole(id, statements.at, nil)
		inherits := s.get("iam", "inheritStatements").or(s.get("iamRoleStatementsInherit"),
			f.root.get("custom", "serverless-iam-roles-per-function", "defaultInherit"))
		if inherits.isTrue() || perFunction && !inherits.isFalse() {
			f.role.grant(f.providersGrants())
		}
		f.role.grant(statements, own.get("managedPolicies").or(s.get("iamManagedPolicies")))
		return arnOf(at, id)
	}
	switch brought = s.get("role").or(brought); {
	case !brought.isSet() || brought.node.Scalar() == sharedRoleID:
		f.role = f.sharedRole
		return arnOf(at, sharedRoleID)
	case brought.node.IsScalar() && !isARN(brought.node.Text) && !brought.invented:
		return arnOf(brought.at, brought.text())
	}
	return brought.out()
}
