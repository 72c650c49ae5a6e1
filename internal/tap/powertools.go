package tap

import (
	"bytes"
	"regexp"

	"github.com/aftermath/aftermath/internal/plain"
)

// Powertools for Python, TypeScript, Java and .NET all keep a record in the same way: a conditional
// put of an INPROGRESS row under a hashed key, then an update to COMPLETED or a delete. Users may rename
// every attribute, but not the placeholders in the expressions.
var (
	claimCondition = regexp.MustCompile(`^attribute_not_exists\(#id\) OR #expiry < :now\b`)
	// hashedKey ends in a digest: hex, or base64 from TypeScript.
	hashedKey        = regexp.MustCompile(`#([0-9a-f]{32,128}|[A-Za-z0-9+/]{22,86}={0,2})"`)
	completionUpdate = regexp.MustCompile(`^SET (#(response_data|expiry|status|validation_key) = :(response_data|expiry|status|validation_key)(, |$))+$`)
)

// isLibraryRecord reports whether a DynamoDB call writes an idempotency library's record. In doubt it
// says no: a marker that is taken for a record would go unjudged.
func (c *Call) isLibraryRecord() bool {
	e := &c.Entries[0]
	claimed := c.world.records[resourceKey{e.Resource, e.Key}]
	switch c.aws.Operation {
	case "PutItem":
		return bytes.Contains(c.body, []byte(`"INPROGRESS"`)) && hashedKey.MatchString(e.Key) && isClaim(c.aws.Input(), e.Key)
	case "UpdateItem":
		return claimed && completionUpdate.MatchString(plain.Text(c.aws.Input(), "UpdateExpression"))
	case "DeleteItem":
		return claimed
	}
	return false
}

// isClaim checks that a put has the library's condition, and holds nothing but the library's attributes.
func isClaim(input plain.Object, key string) bool {
	if !claimCondition.MatchString(plain.Text(input, "ConditionExpression")) {
		return false
	}
	keyAttributes := plain.DecodeObject([]byte(key))
	item, _ := input["Item"].(plain.Object)
	var statuses, expiries, others int
	for name, value := range item {
		switch text := plain.Text(value, "S"); {
		case keyAttributes[name] != nil:
		case text == "INPROGRESS":
			statuses++
		case plain.Text(value, "N") != "":
			expiries++
		case hashedKey.MatchString("#" + text + `"`): // the payload's hash, when validation is on
		default:
			others++
		}
	}
	return statuses == 1 && (expiries == 1 || expiries == 2) && others == 0
}
