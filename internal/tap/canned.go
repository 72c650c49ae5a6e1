package tap

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

const cannedSecret = "aftermath-placeholder"

// cannedSecretString is JSON with the usual names, since most handlers parse their secret.
var cannedSecretString = plain.Encode(plain.Object{
	"username": "aftermath", "password": cannedSecret, "apiKey": cannedSecret, "api_key": cannedSecret,
	"token": cannedSecret, "secret": cannedSecret, "key": cannedSecret,
	"clientId": "aftermath", "client_id": "aftermath", "clientSecret": cannedSecret, "client_secret": cannedSecret,
})

// parameter returns what the handler wrote under a name, or else a placeholder.
func (c *Call) parameter(name string) plain.Object {
	written := c.world.parameters[name]
	return plain.Object{
		"Name": name, "ARN": arn("ssm", "parameter/"+strings.TrimPrefix(name, "/")), "Version": 1, "DataType": "text",
		"Type": cmp.Or(plain.Text(written, "Type"), "String"), "Value": cmp.Or(plain.Text(written, "Value"), cannedSecret),
	}
}

func answerParameter(c *Call, _ *receipt) plain.Object {
	name := plain.Text(c.aws.Input(), "Name")
	c.Canned = c.world.parameters[name] == nil
	return plain.Object{"Parameter": c.parameter(name)}
}

func answerParameters(c *Call, _ *receipt) plain.Object {
	found := []any{}
	for _, name := range plain.List(c.aws.Input(), "Names") {
		text, _ := name.(string)
		found = append(found, c.parameter(text))
	}
	return plain.Object{"Parameters": found, "InvalidParameters": []any{}}
}

func answerParametersByPath(c *Call, _ *receipt) plain.Object {
	input, found := c.aws.Input(), []any{}
	for _, name := range slices.Sorted(maps.Keys(c.world.parameters)) {
		rest, under := strings.CutPrefix(name, strings.TrimSuffix(plain.Text(input, "Path"), "/")+"/")
		if under && (input["Recursive"] == true || !strings.Contains(rest, "/")) {
			found = append(found, c.parameter(name))
		}
	}
	return plain.Object{"Parameters": found}
}

func putParameter(c *Call, _ *receipt) plain.Object {
	c.world.parameters[plain.Text(c.aws.Input(), "Name")] = c.aws.Input()
	return plain.Object{"Version": 1, "Tier": "Standard"}
}

func deleteParameter(c *Call, _ *receipt) plain.Object {
	delete(c.world.parameters, plain.Text(c.aws.Input(), "Name"))
	return plain.Object{}
}

func hideSecureString(input plain.Object) []any {
	if input["Type"] == "SecureString" {
		input["Value"] = disguise(plain.Text(input, "Value"))
	}
	delete(input, "Overwrite")
	return []any{input}
}

func secretIdentity(id string) (name string, identity plain.Object) {
	name = id
	if _, after, ok := strings.Cut(id, ":secret:"); ok {
		name = after
	}
	return name, plain.Object{"Name": name, "ARN": arn("secretsmanager", "secret:"+name), "VersionId": "00000000-0000-4000-8000-000000000001"}
}

func (c *Call) secret(id string) plain.Object {
	name, secret := secretIdentity(id)
	secret["VersionStages"] = []any{"AWSCURRENT"}
	if written := c.world.secrets[name]; written["SecretBinary"] != nil {
		secret["SecretBinary"] = written["SecretBinary"]
	} else {
		secret["SecretString"] = cmp.Or(plain.Text(written, "SecretString"), cannedSecretString)
	}
	return secret
}

func answerSecret(c *Call, _ *receipt) plain.Object {
	return c.secret(plain.Text(c.aws.Input(), "SecretId"))
}

func answerSecrets(c *Call, _ *receipt) plain.Object {
	found := []any{}
	for _, id := range plain.List(c.aws.Input(), "SecretIdList") {
		text, _ := id.(string)
		found = append(found, c.secret(text))
	}
	return plain.Object{"SecretValues": found, "Errors": []any{}}
}

func putSecret(c *Call, _ *receipt) plain.Object {
	input := c.aws.Input()
	name, identity := secretIdentity(cmp.Or(plain.Text(input, "SecretId"), plain.Text(input, "Name")))
	if input["SecretString"] != nil || input["SecretBinary"] != nil {
		c.world.secrets[name] = input
	}
	return identity
}

const assumedRole = "arn:aws:sts::" + stack.Account + ":assumed-role/aftermath/handler"

func answerIdentity(*Call, *receipt) plain.Object {
	return plain.Object{"Account": stack.Account, "Arn": assumedRole, "UserId": "aftermath:handler"}
}

func answerCredentials(_ *Call, r *receipt) plain.Object {
	return plain.Object{
		"AssumedRoleUser": plain.Object{"Arn": assumedRole, "AssumedRoleId": "aftermath:handler"},
		"Credentials": plain.Object{
			"AccessKeyId": "aftermath", "SecretAccessKey": cannedSecret, "SessionToken": cannedSecret, "Expiration": r.at.Add(time.Hour),
		},
	}
}
