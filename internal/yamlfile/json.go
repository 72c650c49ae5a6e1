package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// jsonReader exists because the YAML parser refuses some JSON, such as an escaped surrogate pair.
type jsonReader struct {
	*reader
	dec          *json.Decoder
	text         []byte
	offset, line int
}

func (r *reader) parseJSON(text []byte) (*Node, error) {
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, r.errorf(lineOf(text, max(int(bad.Offset)-1, 0)), "not valid JSON: %v", bad)
	}
	j := jsonReader{reader: r, dec: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	j.dec.UseNumber()
	return j.value(0)
}

// token returns the next token of a text that is known to be valid.
func (j *jsonReader) token() json.Token {
	token, _ := j.dec.Token()
	end := int(j.dec.InputOffset())
	j.line += bytes.Count(j.text[j.offset:end], []byte("\n"))
	j.offset = end
	return token
}

func (j *jsonReader) value(depth int) (*Node, error) {
	token := j.token()
	n := &Node{File: j.file, Line: j.line}
	if err := j.admit(n.Line, depth, ""); err != nil {
		return nil, err
	}
	switch v := token.(type) {
	case string:
		n.Kind, n.Text = String, v
	case json.Number:
		n.Kind, n.Text = Number, v.String()
	case bool:
		n.Kind, n.Text = Bool, fmt.Sprint(v)
	case json.Delim:
		n.Kind = List
		if v == '{' {
			n.Kind = Map
		}
		return n, j.members(n, depth+1)
	}
	return n, nil
}

func (j *jsonReader) members(n *Node, depth int) error {
	var own fields
	for j.dec.More() {
		var key string
		if n.Kind == Map {
			key, _ = j.token().(string)
		}
		line := j.line
		value, err := j.value(depth)
		if err != nil {
			return err
		}
		if n.Kind == Map {
			own.add(Field{Key: key, Line: line, Value: value}, false)
		} else {
			n.Items = append(n.Items, value)
		}
	}
	j.token()
	n.Fields = own.list
	return nil
}
