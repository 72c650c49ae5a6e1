package template

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/yamlfile"
)

// policies is what the template says about who may do what.
type policies struct {
	// statements holds the identity policies of each role and managed policy, and the resource policies of the rest.
	statements map[*resource][]statement
	// unsure marks a role or resource with a policy that we cannot read, and blind a policy on we know not what.
	unsure map[*resource]bool
	blind  bool
	roles  map[*resource]*resource
	// connected holds the two ends of each SAM connector, source first.
	connected    [][2]*resource
	invokedAsync map[*resource]bool
}

// statement is an IAM statement. An empty list of resources or sources matches all.
type statement struct {
	deny                                    bool
	actions, resources, principals, sources []string
	// vague marks a condition or a negation that we do not evaluate.
	vague bool
}

func (t *Template) readPolicies(present []*resource) {
	t.policies = policies{
		statements: map[*resource][]statement{}, unsure: map[*resource]bool{},
		roles: map[*resource]*resource{}, invokedAsync: map[*resource]bool{},
	}
	for _, id := range t.unsure {
		t.policies.unsure[t.byID[id]] = true
	}
	// Managed policies come first, since roles copy from them.
	for _, managed := range []bool{true, false} {
		for _, r := range present {
			if (r.typ == typeManagedPolicy) != managed {
				continue
			}
			var read trace
			var holders []*resource
			t.within(&read, func() { holders = t.readPolicy(r.props()) })
			if read.err == nil {
				continue
			}
			for _, holder := range holders {
				t.policies.unsure[holder] = true
			}
			t.policies.blind = t.policies.blind || len(holders) == 0 && (strings.HasSuffix(r.typ, "Policy") || r.typ == typePermission || r.typ == typeConnector)
		}
	}
}

// readPolicy reads what one resource grants, and returns those whose policies it adds to.
func (t *Template) readPolicy(p props) (holders []*resource) {
	attach := func(typ string, statements []statement, keys ...string) {
		for _, reference := range scalars(p.first(keys...)) {
			if holder := t.lookup(reference, typ); holder != nil {
				holders = append(holders, holder)
				t.policies.statements[holder] = append(t.policies.statements[holder], statements...)
			}
		}
	}
	switch p.typ {
	case typeFunction:
		t.policies.roles[p.resource] = t.lookup(p.first("Role", "SAMRole").Scalar(), typeRole)
	case typeRole:
		t.readRole(p)
		return []*resource{p.resource}
	case typeManagedPolicy:
		t.policies.statements[p.resource], holders = p.in("PolicyDocument").statements(), []*resource{p.resource}
		attach(typeRole, t.policies.statements[p.resource], "Roles")
	case "AWS::IAM::Policy", "AWS::IAM::RolePolicy":
		attach(typeRole, p.in("PolicyDocument").statements(), "Roles", "RoleName")
	case typeQueuePolicy, "AWS::SQS::QueueInlinePolicy":
		attach(typeQueue, p.in("PolicyDocument").statements(), "Queues", "Queue")
	case "AWS::SNS::TopicPolicy", "AWS::SNS::TopicInlinePolicy":
		attach(typeTopic, p.in("PolicyDocument").statements(), "Topics", "TopicArn")
	case "AWS::S3::BucketPolicy":
		attach(typeBucket, p.in("PolicyDocument").statements(), "Bucket")
	case "AWS::Events::EventBusPolicy":
		attach(typeBus, p.statements(), "EventBusName")
	case typePermission:
		principal := p.text("Principal")
		attach(typeFunction, []statement{{actions: []string{"*"}, principals: []string{principal}, sources: p.texts("SourceArn")}}, "FunctionName")
		for _, function := range holders {
			service, _, _ := strings.Cut(principal, ".")
			if slices.Contains([]string{"s3", "sns", "events", "scheduler", "logs", "iot", "ses", "config"}, service) {
				t.policies.invokedAsync[function] = true
			}
			if bucket := t.lookup(p.text("SourceArn"), typeBucket); bucket != nil && service == "s3" {
				bucket.mayInvoke = append(bucket.mayInvoke, function)
			}
		}
	case typeConnector:
		for _, destination := range p.each("Destination") {
			t.policies.connected = append(t.policies.connected, [2]*resource{p.in("Source").end(), destination.end()})
		}
	}
	return holders
}

// end returns the resource at one end of a connector.
func (p props) end() *resource {
	r := cmp.Or(p.scope.resources[p.text("Id")], p.t.lookup(p.text("Arn"), ""), p.t.lookup(p.text("RoleName"), typeRole))
	if r == nil && p.text("Id") != "" {
		p.t.fail(p.at, "%s connects a resource that is not declared", p.id)
	}
	return r
}

// statements reads a policy document.
func (p props) statements() []statement {
	var all []statement
	for _, s := range p.each("Statement") {
		read := statement{deny: s.text("Effect") == "Deny", actions: s.texts("Action"), resources: s.texts("Resource"), principals: s.texts("Principal")}
		if s.get("NotAction") != nil {
			read.actions, read.vague = []string{"*"}, true
		}
		if s.get("NotPrincipal") != nil {
			read.principals, read.vague = []string{"*"}, true
		}
		if s.get("NotResource") != nil {
			read.vague = true
		} else if s.node.Get("Resource") != nil && len(read.resources) == 0 {
			continue // all its resources were AWS::NoValue
		}
		for _, operator := range s.get("Condition").Entries() {
			read.vague = true
			for _, key := range operator.Value.Entries() {
				if strings.EqualFold(key.Key, "aws:SourceArn") && !strings.Contains(operator.Key, "Not") {
					read.sources = append(read.sources, scalars(key.Value)...)
				}
			}
		}
		all = append(all, read)
	}
	return all
}

// pollActions are those of AWSLambdaSQSQueueExecutionRole, on every queue.
var pollActions = []string{"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"}

// inertPolicies are AWS's managed policies that let a function neither send nor poll.
var inertPolicies = []string{
	"AWSLambdaBasicExecutionRole", "AWSLambdaVPCAccessExecutionRole", "AWSLambdaENIManagementAccess",
	"AWSLambdaDynamoDBExecutionRole", "AWSLambdaKinesisExecutionRole", "AWSXrayWriteOnlyAccess",
	"AWSXRayDaemonWriteAccess", "CloudWatchLambdaInsightsExecutionRolePolicy",
}

func (t *Template) readRole(p props) {
	add := func(statements ...statement) {
		t.policies.statements[p.resource] = append(t.policies.statements[p.resource], statements...)
	}
	managed := p.texts("ManagedPolicyArns")
	for _, policy := range p.each("Policies") {
		add(policy.in("PolicyDocument").statements()...)
	}
	for _, policy := range p.each("SAMPolicies") {
		switch {
		case !policy.node.Is(yamlfile.Map):
			managed = append(managed, scalars(p.scope.value(policy.node))...)
		case policy.node.Get("Statement") != nil:
			add(policy.statements()...)
		default:
			add(policy.samTemplate()...)
		}
	}
	for _, reference := range managed {
		name := parseName(reference).name
		if own := t.lookup(reference, typeManagedPolicy); own != nil && !t.policies.unsure[own] {
			add(t.policies.statements[own]...)
		} else if name == "AWSLambdaSQSQueueExecutionRole" {
			add(statement{actions: pollActions})
		} else if !slices.Contains(inertPolicies, name) {
			t.policies.unsure[p.resource] = true
		}
	}
}
