package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strings"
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

// xmlStyle is how a service writes lists and names.
type xmlStyle struct {
	// member wraps each value of a list. When it is empty, the list's own element is repeated.
	member     string
	lowerFirst bool
}

func (s xmlStyle) document(root string, content plain.Object) []byte {
	var out bytes.Buffer
	out.WriteString(xml.Header)
	xmlStyle{}.wrap(&out, root, func() { s.fields(&out, content) })
	return out.Bytes()
}

func (s xmlStyle) wrap(out *bytes.Buffer, name string, content func()) {
	if s.lowerFirst && name != "" {
		name = strings.ToLower(name[:1]) + name[1:]
	}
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
		s.wrap(out, name, func() {
			if name != "Attributes" && name != "ExtendedStatistics" || s.member == "" {
				s.fields(out, v)
				return
			}
			// Without a model, a map looks like a structure. These are the maps that are often read.
			for _, key := range sortedKeys(v) {
				s.write(out, "entry", plain.Object{"key": key, "value": v[key]})
			}
		})
	case []any:
		each := func(name string) {
			for _, member := range v {
				s.write(out, name, member)
			}
		}
		if s.member == "" {
			each(name)
		} else {
			s.wrap(out, name, func() { each(s.member) })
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
