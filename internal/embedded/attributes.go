package embedded

import (
	"crypto/md5"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/wire"
)

const maxAttributes = 10 // SQS-3

// attribute is a message attribute, in the shape that SQS gives it on the wire.
type attribute struct {
	DataType    string
	StringValue string `json:",omitempty"`
	BinaryValue []byte `json:",omitempty"`
}

// attributes are never changed once they are sent, so copies share them.
type attributes map[string]attribute

func stringAttributes(values map[string]string) attributes {
	if len(values) == 0 {
		return nil
	}
	as := make(attributes, len(values))
	for name, value := range values {
		as[name] = attribute{DataType: "String", StringValue: value}
	}
	return as
}

// baseType leaves out a custom label, as in Number.float.
func (a attribute) baseType() string {
	base, _, _ := strings.Cut(a.DataType, ".")
	return base
}

func (a attribute) binary() bool { return a.baseType() == "Binary" }

func (as attributes) size() (n int) {
	for name, a := range as {
		n += len(name) + len(a.DataType) + len(a.StringValue) + len(a.BinaryValue)
	}
	return n
}

var (
	attributeName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)
	reservedName  = regexp.MustCompile(`(?i)^(aws|amazon)\.`)
	decimal       = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
)

func (as attributes) check() error {
	for _, name := range slices.Sorted(maps.Keys(as)) {
		switch a := as[name]; {
		case len(name) > 256 || !attributeName.MatchString(name) || reservedName.MatchString(name):
			return invalidValue("Message (user) attribute name '%s' is invalid.", name)
		case a.baseType() != "String" && a.baseType() != "Number" && !a.binary():
			return invalidValue("The type of message (user) attribute '%s' is invalid. You must use only the following supported type prefixes: Binary, Number, String.", name)
		case len(a.BinaryValue) == 0 && a.StringValue == "":
			return invalidValue("Message (user) attribute '%s' must contain a non-empty value of type '%s'.", name, a.DataType)
		case a.binary() && len(a.BinaryValue) == 0:
			return invalidValue("Message (user) attribute '%s' with type 'Binary' must use field 'Binary'.", name)
		case !a.binary() && a.StringValue == "":
			return invalidValue("Message (user) attribute '%s' with type '%s' must use field 'String'.", name, a.baseType())
		case a.baseType() == "Number" && !decimal.MatchString(a.StringValue):
			return invalidValue("Can't cast the value of message (user) attribute '%s' to a number.", name)
		case !allowedText(a.StringValue):
			return invalidValue("Message (user) attribute '%s' contains characters that are not allowed.", name)
		}
	}
	return nil
}

// digest follows SQS-21, and is empty when there are no attributes.
func (as attributes) digest() string {
	if len(as) == 0 {
		return ""
	}
	return wire.AttributesMD5(as, func(a attribute) (string, string) {
		if a.binary() {
			return a.DataType, string(a.BinaryValue)
		}
		return a.DataType, a.StringValue
	})
}

func md5Hex(s string) string {
	sum := md5.Sum([]byte(s))
	return hex.EncodeToString(sum[:])
}
