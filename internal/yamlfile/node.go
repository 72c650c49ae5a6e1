// Package yamlfile reads YAML and JSON files into trees that remember where each value was written,
// and decodes them strictly, so that bad input is reported with its file, line and cause.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// Error is bad input. Line is 0 when the cause is the file as a whole.
type Error struct {
	File string
	Line int
	Msg  string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Msg
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Msg)
}

// Kind is the type of a value.
type Kind int

// The kinds are those of JSON. A YAML date is a String.
const (
	Null Kind = iota
	String
	Number
	Bool
	List
	Map
)

// Node is a value, with aliases and merge keys already applied. Nodes may be shared, so are not to be changed.
// Every method but Errorf takes a nil Node as an absent value.
type Node struct {
	Kind Kind
	// Text is a scalar as it was written, so that numbers stay exact.
	Text   string
	Items  []*Node
	Fields []Field
	// Tag is a local tag, such as !Ref.
	Tag  string
	File string
	Line int
}

// Field is one entry of a Map.
type Field struct {
	Key   string
	Line  int
	Value *Node
	// Repeated marks a key that was written twice. Value is the later one.
	Repeated bool
}

// Errorf returns an *Error at the node's position.
func (n *Node) Errorf(format string, args ...any) error {
	return &Error{File: n.File, Line: n.Line, Msg: fmt.Sprintf(format, args...)}
}

// Is reports whether the node is of that kind. An absent value is Null.
func (n *Node) Is(kind Kind) bool {
	if n == nil {
		return kind == Null
	}
	return n.Kind == kind
}

// IsScalar reports whether the node is text, a number or a boolean.
func (n *Node) IsScalar() bool { return n.Is(String) || n.Is(Number) || n.Is(Bool) }

// Scalar returns the text of a scalar, and "" for anything else.
func (n *Node) Scalar() string {
	if !n.IsScalar() {
		return ""
	}
	return n.Text
}

// Entries returns the fields of a Map.
func (n *Node) Entries() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

// Elements returns the items of a List. Any other value counts as a list of one, and Null as empty.
func (n *Node) Elements() []*Node {
	switch {
	case n.Is(Null):
		return nil
	case n.Is(List):
		return n.Items
	}
	return []*Node{n}
}

// Keys returns the keys of a Map, in the order of the file.
func (n *Node) Keys() []string {
	var keys []string
	for _, f := range n.Entries() {
		keys = append(keys, f.Key)
	}
	return keys
}

// Get follows keys and list indexes. It returns nil where the path leads nowhere.
func (n *Node) Get(path ...string) *Node {
	for _, step := range path {
		n, _ = n.child(step)
	}
	return n
}

// ErrorAt returns an *Error on the line of the last key of the path that exists.
func (n *Node) ErrorAt(path []string, format string, args ...any) error {
	at := Node{File: n.File, Line: n.Line}
	for _, step := range path {
		var line int
		if n, line = n.child(step); n != nil {
			at.Line = line
		}
	}
	return at.Errorf(format, args...)
}

func (n *Node) child(step string) (*Node, int) {
	if n.Is(List) {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.Items) {
			return n.Items[i], n.Items[i].Line
		}
	}
	for _, f := range n.Entries() {
		if f.Key == step {
			return f.Value, f.Line
		}
	}
	return nil, 0
}

// Describe names the value for a message.
func (n *Node) Describe() string {
	switch {
	case n.Is(Null):
		return "nothing"
	case n.Is(List):
		return "a list"
	case n.Is(Map):
		return "a map"
	}
	return fmt.Sprintf("%.60q", n.Text)
}

// Int reads a whole number, quoted or not.
func (n *Node) Int() (int, bool) {
	text := strings.TrimSpace(n.Scalar())
	if whole, fraction, ok := strings.Cut(text, "."); ok && strings.Trim(fraction, "0") == "" {
		text = whole
	}
	i, err := strconv.Atoi(text)
	return i, err == nil
}

// Bool reads a boolean, quoted or not, in the spellings of YAML 1.1, which CloudFormation follows.
func (n *Node) Bool() (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(n.Scalar())) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// IsDecimal reports whether the value is a number as JSON writes it, quoted or not.
func (n *Node) IsDecimal() bool {
	_, _, err := big.ParseFloat(n.Scalar(), 10, 64, big.ToZero)
	return err == nil && json.Valid([]byte(n.Text))
}

// JSON returns the value as compact JSON, with its keys in order and its numbers digit for digit.
func (n *Node) JSON() (json.RawMessage, error) {
	var b bytes.Buffer
	if err := n.writeJSON(&b); err != nil {
		return nil, err
	}
	return b.Bytes(), nil
}

func (n *Node) writeJSON(b *bytes.Buffer) error {
	if err := n.checkPlain(); err != nil {
		return err
	}
	switch {
	case n.Is(Null):
		b.WriteString("null")
	case n.Is(Bool):
		b.WriteString(strings.ToLower(n.Text))
	case n.Is(Number):
		if !json.Valid([]byte(n.Text)) {
			return n.Errorf("%s is not a number that JSON can hold: write it in plain decimal, or put it in quotes if it is text", n.Text)
		}
		b.WriteString(n.Text)
	case n.Is(String):
		writeString(b, n.Text)
	case n.Is(List):
		b.WriteByte('[')
		for i, item := range n.Items {
			if i > 0 {
				b.WriteByte(',')
			}
			if err := item.writeJSON(b); err != nil {
				return err
			}
		}
		b.WriteByte(']')
	default:
		b.WriteByte('{')
		for i, f := range n.Fields {
			if i > 0 {
				b.WriteByte(',')
			}
			writeString(b, f.Key)
			b.WriteByte(':')
			if err := f.Value.writeJSON(b); err != nil {
				return err
			}
		}
		b.WriteByte('}')
	}
	return nil
}

func writeString(b *bytes.Buffer, s string) {
	enc := json.NewEncoder(b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s)       // a string always encodes
	b.Truncate(b.Len() - 1) // Encode ends with a newline
}

// checkPlain refuses what only a template may hold.
func (n *Node) checkPlain() error {
	if n != nil && n.Tag != "" {
		return n.Errorf("the tag %s has no meaning here: write the value itself", n.Tag)
	}
	for _, f := range n.Entries() {
		if f.Repeated {
			return &Error{File: n.File, Line: f.Line, Msg: fmt.Sprintf("the key %q is written twice", f.Key)}
		}
	}
	return nil
}
