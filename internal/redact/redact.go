// Package redact takes secrets out of text that is about to be shown or saved.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	redacted = "[redacted]"
	// A shorter value would be cut out of ordinary words, which would also give it away.
	minSecretLength = 4
	// secretName matches names by their ending, so that SecretId and token_count are left alone.
	secretName = `[\w.-]*(?:pass(?:word|wd|phrase)|secret(?:_?string|_?binary)?|token|authorization|cookie|credentials?|signature|` +
		`(?:api|access|secret|private|signing|auth)[_-]?key)`
)

var (
	// harmlessName matches the tokens that are evidence of what a service deduplicates on.
	harmlessName = regexp.MustCompile(`(?i)(?:(?:idempoten\w*|client_?(?:request)?|next|continuation|page|fencing)[_-]?token|idempotency-key)$`)

	// In each of these, the first group that follows the name is kept and the rest is the value.
	namedSecrets = []*regexp.Regexp{
		// A member of JSON or of a Python dict, perhaps in a list or with a DynamoDB type tag.
		regexp.MustCompile(`(?i)(` + secretName + `)(["']?\s*[:=]\s*(?:\[\s*|\{\s*"[SB]"\s*:\s*)?")(?:\\.|[^"\\])*`),
		regexp.MustCompile(`(?i)(` + secretName + `)(["']?\s*[:=]\s*(?:\[\s*|\{\s*'[SB]'\s*:\s*)?')(?:\\.|[^'\\])*`),
		// JSON inside a JSON string, in which a quote of the value has three backslashes.
		regexp.MustCompile(`(?i)(` + secretName + `)(\\+"\s*:\s*\\+")(?:\\\\\\"|\\[^"]|[^"\\])*`),
		// A query parameter, a form field or an environment variable.
		regexp.MustCompile(`(?i)(` + secretName + `|[?&](?:key|sig))(=)[^\s&"'\\]+`),
		// A header as HTTP writes it, and as Go prints it.
		regexp.MustCompile(`(?i)(authorization|cookie|x-[\w-]*(?:key|token|secret))(:[ \t]*)[^\s"'\[][^\r\n"']*`),
		regexp.MustCompile(`(?i)(authorization|cookie|x-[\w-]*(?:key|token|secret))(:\[)[^\]"'][^\]]*`),
		regexp.MustCompile(`(?i)(\bbearer)(\s+)[\w.~+/=-]{8,}`),
		regexp.MustCompile(`(://[^\s/:@"']*)(:)[^\s/@"']+@`),
	}
	numericSecret = regexp.MustCompile(`(?i)((?:password|secret)"\s*:\s*)\d+`)
	// bareSecrets are AWS access key ids, JSON web tokens and private keys.
	bareSecrets = regexp.MustCompile(`\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*|` +
		`(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))`)
	// clues are in all that the expressions match. Looking for them first is far quicker.
	clues = []string{
		"pass", "secret", "token", "auth", "cookie", "credential", "sign", "sig=", "bearer", "@", "akia", "asia", "eyj",
		"api", "access", "private", "?key=", "&key=", "x-",
	}
)

// Text hides authorization headers, bearer tokens, AWS keys, members and parameters with names
// such as password or apiKey, and the given values of four characters or more.
func Text(text string, secrets ...string) string { return With(secrets)(text) }

// With returns Text for these secrets, ready for many texts.
func With(secrets []string) func(string) string {
	var forms []string
	for _, secret := range secrets {
		if len(secret) >= minSecretLength {
			// Go's JSON escapes & and <, and that of other languages does not.
			inJSON, _ := json.Marshal(secret)
			quoted := strconv.Quote(secret)
			forms = append(forms, secret, string(inJSON[1:len(inJSON)-1]), quoted[1:len(quoted)-1])
			forms = append(forms, url.QueryEscape(secret), url.PathEscape(secret), base64.StdEncoding.EncodeToString([]byte(secret)))
		}
	}
	// One secret may begin with another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, redacted)
	}
	given := strings.NewReplacer(pairs...)
	// The given values go last, as one of them may be part of a name that marks another secret.
	// They also go first where they hold a character that would end such a value early.
	var early []string
	for _, form := range forms {
		if strings.ContainsAny(form, " \t\r\n&\"'\\]@/") {
			early = append(early, form, redacted)
		}
	}
	awkward := strings.NewReplacer(early...)
	return func(text string) string { return given.Replace(byShape(awkward.Replace(text))) }
}

func byShape(text string) string {
	lower := strings.ToLower(text)
	if !slices.ContainsFunc(clues, func(clue string) bool { return strings.Contains(lower, clue) }) {
		return text
	}
	for _, expression := range namedSecrets {
		text = expression.ReplaceAllStringFunc(text, func(match string) string {
			groups := expression.FindStringSubmatch(match)
			switch name, joint := groups[1], groups[2]; {
			case harmlessName.MatchString(name):
				return match
			case strings.HasPrefix(name, "://"):
				return name + joint + redacted + "@"
			case joint == ":[":
				return name + ":[redacted"
			default:
				return name + joint + redacted
			}
		})
	}
	text = numericSecret.ReplaceAllString(text, `$1"`+redacted+`"`)
	return bareSecrets.ReplaceAllLiteralString(text, redacted)
}
