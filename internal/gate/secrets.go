package gate

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/redact"
	"github.com/aftermath/aftermath/stack"
)

// secretsOf lists the values that an app gives its handlers as secrets. A handler may log one, or
// send it on under any name.
func secretsOf(app stack.App) []string {
	secrets := slices.Clone(app.Secrets)
	for _, f := range app.Stack.Functions {
		for name, value := range f.Env {
			secrets = appendNew(secrets, named(name, value)...)
		}
	}
	for _, stub := range app.Stubs {
		for name, value := range stub.Headers {
			secrets = appendNew(secrets, named(name, value)...)
		}
		var body any
		if json.Unmarshal(stub.Body, &body) == nil {
			secrets = appendNew(secrets, secretValues(body, isSecretStore(stub.Match), false)...)
		}
	}
	// A switch such as USE_TOKEN=true would take every true out of the journals.
	return slices.DeleteFunc(secrets, func(s string) bool {
		return slices.Contains([]string{"true", "false", "null", "none"}, strings.ToLower(s))
	})
}

// vendorKey matches STRIPE_KEY and DB_PASS, which only their length tells from PARTITION_KEY=id.
var vendorKey = regexp.MustCompile(`(?i)[_-](key|pass|pwd)$|secret[_-]`)

// named returns the value if its name or its shape marks it as a secret, and the credential in it too.
func named(name, value string) []string {
	setting := name + "=" + value
	generated := len(value) >= 16 && strings.ContainsAny(value, "0123456789") && !strings.ContainsAny(value, ":/")
	if redact.Text(setting) == setting && (!generated || !vendorKey.MatchString(name)) {
		return nil
	}
	if scheme, credential, _ := strings.Cut(value, " "); scheme == "Bearer" || scheme == "Basic" {
		return []string{value, credential}
	}
	if address, err := url.Parse(value); err == nil {
		if password, set := address.User.Password(); set {
			return []string{value, password}
		}
	}
	return []string{value}
}

func isSecretStore(match string) bool {
	service, _, _ := strings.Cut(match, ":")
	return service == "secretsmanager" || service == "ssm" || service == "kms"
}

// secretValues leaves out addresses, which parameters often hold and findings must be able to name.
func secretValues(v any, store, inside bool) []string {
	var all []string
	switch v := v.(type) {
	case map[string]any:
		for name, member := range v {
			text, _ := member.(string)
			encoded := name == "Plaintext" || name == "SecretBinary"
			if decoded, err := base64.StdEncoding.DecodeString(text); store && encoded && err == nil {
				all = append(all, secretValues(string(decoded), store, true)...)
			}
			if !store && text != "" {
				all = append(all, named(name, text)...)
			}
			all = append(all, secretValues(member, store, inside || store && (encoded || name == "Value" || name == "SecretString"))...)
		}
	case []any:
		for _, element := range v {
			all = append(all, secretValues(element, store, inside)...)
		}
	case string:
		var nested map[string]any
		if json.Unmarshal([]byte(v), &nested) == nil {
			return secretValues(nested, store, inside)
		}
		if inside && !strings.Contains(v, "://") && !strings.HasPrefix(v, "arn:") {
			all = append(all, v)
		}
	}
	return all
}
