package tap

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

const (
	redacted = "REDACTED"
	// minSecret keeps ports, user names and flags that are stored beside a secret from being blanked everywhere.
	minSecret = 10
)

var (
	// secretField is matched against a name in lower case, without its punctuation.
	secretField = regexp.MustCompile(`^(token|auth|jwt|credentials?|secret(string|binary)|(client)?assertion)$|` +
		`(password|passwd|passphrase|secret|signature|authorization|(api|access|secret|private|license|routing|subscription)key|` +
		`(access|refresh|auth|api|id|bearer|session|security)token)$`)
	// secretParameter adds the names that mean a credential only in a query string.
	secretParameter = regexp.MustCompile(`^(sig|pass|pwd|hmac|appid|awsaccesskeyid|xamz.*|xgoog.*|oauth.*)$`)
	// secretPath finds the webhooks whose path is their credential.
	secretPath = regexp.MustCompile(`^(hooks\.slack\.com/(?:services|workflows|triggers)/[^/]+/[^/]+/|discord(?:app)?\.com/api/webhooks/[^/]+/|api\.telegram\.org/bot|[^/]+\.webhook\.office\.com/webhookb2/[^/]+/IncomingWebhook/)[^/]+`)
	// keyLike tells ?key=AIzaSy... from ?key=order-1.
	keyLike     = regexp.MustCompile(`^[\w=+/-]{30,}$`)
	punctuation = strings.NewReplacer("-", "", "_", "", ".", "")
)

// isWorkID reports whether a field has the name of the work id, which the judge must be able to find.
func (w *World) isWorkID(name string) bool {
	for _, work := range w.app.Samples() {
		if work.ID == name || strings.HasSuffix(work.ID, "."+name) {
			return true
		}
	}
	return false
}

func simplify(name string) string { return punctuation.Replace(strings.ToLower(name)) }

// disguise stands in for a secret. Equal secrets stay equal, so a wrong value still shows.
func disguise(secret string) string { return redacted + "-" + plain.Digest([]byte(secret))[:6] }

// redact copies a value without the secrets in it.
func (w *World) redact(value any) any {
	switch v := value.(type) {
	case string:
		return w.blankRevealed(v)
	case []any:
		list := make([]any, len(v))
		for i, member := range v {
			list[i] = w.redact(member)
		}
		return list
	case plain.Object:
		object := make(plain.Object, len(v))
		for name, child := range v {
			if text, ok := child.(string); ok && secretField.MatchString(simplify(name)) && !w.isWorkID(name) {
				object[name] = disguise(text)
			} else {
				object[name] = w.redact(child)
			}
		}
		return object
	}
	return value
}

func (w *World) blankRevealed(text string) string {
	for _, secret := range w.revealed {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	return text
}

// redactURL returns a URL without its secrets: up to its path, and its query string, sorted. Both are
// unescaped, so that a work id can be found in them.
func (w *World) redactURL(u *url.URL) (address, query string) {
	address = secretPath.ReplaceAllString(u.Host+w.blankRevealed(u.Path), "${1}"+redacted)
	var kept []string
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if unescaped, err := url.QueryUnescape(pair); err == nil {
			pair = unescaped
		}
		name, value, _ := strings.Cut(pair, "=")
		simple := simplify(name)
		secret := secretField.MatchString(simple) || secretParameter.MatchString(simple) ||
			(simple == "key" || simple == "code") && keyLike.MatchString(value)
		if pair != "" && (!secret || w.isWorkID(name)) {
			kept = append(kept, w.blankRevealed(pair))
		}
	}
	if slices.Sort(kept); len(kept) > 0 {
		query = "?" + strings.Join(kept, "&")
	}
	return u.Scheme + "://" + address, query
}

// noteSecrets remembers the secrets in an answer, in case the handler sends them on.
func (c *Call) noteSecrets(response Response) {
	if c.aws == nil || c.aws.Service != "secretsmanager" && (c.aws.Service != "ssm" || c.aws.Input()["WithDecryption"] != true) {
		return
	}
	output := plain.DecodeObject(response.Body)
	for _, holder := range slices.Concat([]any{output, output["Parameter"]}, plain.List(output, "Parameters"), plain.List(output, "SecretValues")) {
		value := cmp.Or(plain.Text(holder, "SecretString"), plain.Text(holder, "Value"))
		c.world.reveal(value)
		for name, field := range plain.DecodeObject([]byte(value)) {
			if text, ok := field.(string); ok && (secretField.MatchString(simplify(name)) || strings.HasSuffix(simplify(name), "key")) {
				c.world.reveal(text)
			}
		}
	}
}

func (w *World) reveal(secret string) {
	if u, err := url.Parse(secret); err == nil && u.Host != "" && u.User == nil {
		// Of a URL that is kept secret, such as a webhook's, the part to hide is a random last segment.
		if secret = lastName(u.Path); !strings.ContainsAny(secret, "0123456789") {
			return
		}
	}
	if len(secret) >= minSecret && !slices.Contains(w.revealed, secret) {
		w.revealed = append(w.revealed, secret)
		// The longest goes first, so that a secret inside another cannot leave half of it behind.
		slices.SortFunc(w.revealed, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	}
}
