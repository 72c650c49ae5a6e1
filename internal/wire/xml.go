package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
)

type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// DecodeXML returns the children of a document's root. An element of <member>s becomes a list, and so
// does an element that is repeated. Anything but XML gives an empty object.
func DecodeXML(data []byte) plain.Object {
	var root element
	if xml.Unmarshal(data, &root) == nil {
		if object, ok := root.value().(plain.Object); ok {
			return object
		}
	}
	return plain.Object{}
}

func (e element) value() any {
	if len(e.Children) == 0 {
		return e.Text
	}
	byName := map[string][]any{}
	for _, child := range e.Children {
		byName[child.XMLName.Local] = append(byName[child.XMLName.Local], child.value())
	}
	if members, ok := byName["member"]; ok {
		return members
	}
	object := plain.Object{}
	for name, values := range byName {
		object[name] = values
		if len(values) == 1 {
			object[name] = values[0]
		}
	}
	return object
}

// repeated is a list whose own element is written once for each value.
type repeated []any

// xmlStyle is how a service writes a list that no model has shaped.
type xmlStyle struct {
	// member wraps each value. When it is empty, the list is repeated.
	member string
}

func (s xmlStyle) document(root string, content plain.Object) []byte {
	var out bytes.Buffer
	out.WriteString(xml.Header)
	xmlStyle{}.wrap(&out, root, func() { s.fields(&out, content) })
	return out.Bytes()
}

func (s xmlStyle) wrap(out *bytes.Buffer, name string, content func()) {
	out.WriteString("<" + name + ">")
	content()
	out.WriteString("</" + name + ">")
}

func (s xmlStyle) fields(out *bytes.Buffer, object plain.Object) {
	for _, name := range sortedKeys(object) {
		s.write(out, name, object[name])
	}
}

func (s xmlStyle) write(out *bytes.Buffer, name string, value any) {
	switch v := value.(type) {
	case nil:
	case plain.Object:
		s.wrap(out, name, func() { s.fields(out, v) })
	case repeated:
		for _, member := range v {
			s.write(out, name, member)
		}
	case []any:
		if s.member == "" {
			s.write(out, name, repeated(v))
		} else {
			s.write(out, name, plain.Object{s.member: repeated(v)})
		}
	case time.Time:
		s.write(out, name, v.UTC().Format(time.RFC3339))
	case []byte:
		s.write(out, name, base64.StdEncoding.EncodeToString(v))
	default:
		s.wrap(out, name, func() { _ = xml.EscapeText(out, fmt.Append(nil, v)) })
	}
}

func sortedKeys(object plain.Object) []string { return slices.Sorted(maps.Keys(object)) }
