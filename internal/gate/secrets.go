package gate

import (
	"encoding/json"
	"strings"

	"github.com/aftermath/aftermath/internal/redact"
	"github.com/aftermath/aftermath/stack"
)

// secretsOf lists the values that an app gives its handlers as secrets. A handler may log one, or
// send it on under any name.
func secretsOf(app stack.App) []string {
	var secrets []string
	for _, f := range app.Stack.Functions {
		for name, value := range f.Env {
			if setting := name + "=" + value; redact.Text(setting) != setting {
				secrets = appendNew(secrets, value)
			}
		}
	}
	for _, stub := range app.Stubs {
		var body any
		if isSecretStore(stub.Match) && json.Unmarshal(stub.Body, &body) == nil {
			secrets = appendNew(secrets, secretValues(body, false)...)
		}
	}
	return secrets
}

func isSecretStore(match string) bool {
	service, _, _ := strings.Cut(match, ":")
	return service == "secretsmanager" || service == "ssm" || service == "kms"
}

// secretValues leaves out addresses, which parameters often hold and findings must be able to name.
func secretValues(v any, inside bool) []string {
	var all []string
	switch v := v.(type) {
	case map[string]any:
		for name, member := range v {
			all = append(all, secretValues(member, inside || name == "Value" || name == "SecretString" || name == "Plaintext")...)
		}
	case []any:
		for _, element := range v {
			all = append(all, secretValues(element, inside)...)
		}
	case string:
		var nested map[string]any
		if json.Unmarshal([]byte(v), &nested) == nil {
			return secretValues(nested, inside)
		}
		if inside && !strings.Contains(v, "://") && !strings.HasPrefix(v, "arn:") {
			all = append(all, v)
		}
	}
	return all
}
