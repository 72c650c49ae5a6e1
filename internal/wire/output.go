package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire/model"
)

// A shaper turns an output as the SDKs show it into what goes on the wire. What the model lacks is left as it is.
type shaper struct {
	shapes []model.Shape
	xml    bool
}

// shape returns the fields of an answer's body, and its headers.
func (c *Call) shape(output plain.Object) (plain.Object, http.Header) {
	operation := c.Model()
	if operation == nil {
		return output, nil
	}
	s := shaper{operation.API.Shapes, c.Protocol != RESTJSON}
	root, body, header := model.Member{Shape: operation.Output}, plain.Object{}, http.Header{}
	for name, value := range output {
		switch m := s.member(operation.Output, name); m.In {
		case model.Header:
			if at, ok := value.(time.Time); ok {
				value = at.UTC().Format(http.TimeFormat)
			}
			header.Set(m.WireName(), fmt.Sprint(value))
		case model.Elsewhere:
		default:
			body[name] = value
		}
	}
	if payload, ok := payloadOf(operation); ok {
		root = payload
		if inner, ok := body[payload.Name].(plain.Object); ok {
			body = inner
		}
	}
	shaped, _ := s.value(root, body).(plain.Object)
	return shaped, header
}

func payloadOf(operation *model.Operation) (model.Member, bool) {
	for _, m := range operation.API.Shapes[operation.Output].Members {
		if m.In == model.Payload {
			return m, true
		}
	}
	return model.Member{}, false
}

// AnswersRaw reports whether the answer's body is not a structure but content, such as what a model or a function gave.
func (c *Call) AnswersRaw() bool {
	if c.routed == nil {
		return c.Protocol == RESTJSON
	}
	payload, ok := payloadOf(c.routed)
	return ok && c.routed.API.Shapes[payload.Shape].Kind != model.Structure
}

// member finds a structure's member by either of its names.
func (s shaper) member(shape int, name string) model.Member {
	members := s.shapes[shape].Members
	if i := slices.IndexFunc(members, func(m model.Member) bool { return m.Name == name }); i >= 0 {
		return members[i]
	}
	if i := slices.IndexFunc(members, func(m model.Member) bool { return strings.EqualFold(m.Alias, name) }); i >= 0 {
		return members[i]
	}
	return model.Member{Name: name}
}

func (s shaper) value(of model.Member, value any) any {
	shape := s.shapes[of.Shape]
	switch v := value.(type) {
	case time.Time:
		if shape.ISO {
			return v.UTC().Format(time.RFC3339)
		}
	case []any:
		if shape.Kind == model.List {
			return s.list(of, v)
		}
	case plain.Object:
		if shape.Kind == model.Map {
			return s.entries(of, v)
		}
		fields := make(plain.Object, len(v))
		for name, child := range v {
			m := s.member(of.Shape, name)
			fields[m.WireName()] = s.value(m, child)
		}
		return fields
	}
	return value
}

func (s shaper) list(of model.Member, values []any) any {
	member, shaped := s.shapes[of.Shape].Members[0], make([]any, len(values))
	for i, value := range values {
		shaped[i] = s.value(member, value)
	}
	if !s.xml {
		return shaped
	}
	return wrapped(of, cmp.Or(member.Alias, "member"), shaped)
}

func (s shaper) entries(of model.Member, values plain.Object) any {
	key, value := s.shapes[of.Shape].Members[0], s.shapes[of.Shape].Members[1]
	object, entries := plain.Object{}, []any{}
	for _, name := range sortedKeys(values) {
		object[name] = s.value(value, values[name])
		entries = append(entries, plain.Object{cmp.Or(key.Alias, "key"): name, cmp.Or(value.Alias, "value"): object[name]})
	}
	if !s.xml {
		return object
	}
	return wrapped(of, "entry", entries)
}

func wrapped(of model.Member, element string, values []any) any {
	if of.Flat {
		return repeated(values)
	}
	return plain.Object{element: repeated(values)}
}
