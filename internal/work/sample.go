package work

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

// sample is a Work with the values that its paths lead to.
type sample struct {
	stack.Work
	document                   any
	id, group, version, amount string
	// unique holds the values at the paths in Unique, whose copies are stride apart.
	unique []string
	stride int
	// envelopeIDs holds the paths of the fields that are unique by nature.
	envelopeIDs map[string]bool
}

func newSample(w stack.Work) (*sample, error) {
	s, err := readSample(w)
	if err == nil && s.id == "" {
		return nil, fmt.Errorf("the sample for %s has no work id at %q", w.To, w.ID)
	}
	return s, err
}

func readSample(w stack.Work) (*sample, error) {
	document, ok := plain.Decode(w.Sample)
	if !ok {
		return nil, fmt.Errorf("the sample for %s is not JSON", w.To)
	}
	s := &sample{
		Work: w, document: document, id: textAt(document, w.ID), group: textAt(document, w.Group),
		version: textAt(document, w.Version), amount: textAt(document, w.Amount), envelopeIDs: map[string]bool{},
	}
	for _, path := range w.Unique {
		s.unique = append(s.unique, textAt(document, path))
	}
	s.stride = strideOf(s.unique)
	rewrite(document, "", func(path string, leaf any) any {
		text, _ := leaf.(string)
		if text != "" && (s.id == "" || !strings.Contains(text, s.id)) && s.isUniqueByNature(path) {
			s.envelopeIDs[path] = true
		}
		return leaf
	})
	return s, nil
}

// changesFor says how an item differs from the sample.
func (s *sample) changesFor(item stack.Item) changes {
	c := changes{names: []swap{{s.ID, s.id, item.ID, true}}, amounts: []swap{{s.Amount, s.amount, item.Amount, true}}}
	for i, path := range s.Unique {
		value := next(s.unique[i], s.stride*ordinal(findable(s.id), item.ID))
		if item.ID == s.id {
			value = s.unique[i]
		}
		if item.Body != "" {
			value = textAt(plain.Value([]byte(item.Body)), path)
		}
		c.names = append(c.names, swap{path, s.unique[i], value, true})
	}
	c.names = append(c.names, swap{s.Group, s.group, item.Group, false})
	return c
}

func (s *sample) bodyOf(item stack.Item) string { return s.copyBody(item, s.changesFor(item)) }

// copyBody copies the sample for an item. Other mentions of a changed value, as in a URL, follow it.
func (s *sample) copyBody(item stack.Item, c changes) string {
	own := map[string]string{s.Amount: item.Amount, s.Version: item.Version, s.Group: item.Group}
	own[s.ID] = item.ID
	return plain.Encode(rewrite(s.document, "", func(path string, leaf any) any {
		if value := own[path]; value != "" && path != "" {
			return sameType(leaf, value)
		}
		if value, ok := c.at(path, leaf); ok {
			return sameType(leaf, value)
		}
		text, isText := leaf.(string)
		if !isText || path == s.Group {
			return leaf
		}
		if s.envelopeIDs[path] && item.ID != s.id {
			return derivedID(path, item.ID)
		}
		text, _ = c.follow(text, func(swap) bool { return false })
		return text
	}))
}

// isDistinctive is false for a value such as 1, which other fields may hold by chance.
func isDistinctive(value string) bool {
	return len(value) >= 5 || len(value) >= 3 && !digitsOnly.MatchString(value)
}

func sameType(leaf any, value string) any {
	if _, isNumber := leaf.(json.Number); isNumber {
		if number, ok := plain.Value([]byte(value)).(json.Number); ok {
			return number
		}
	}
	return value
}

// rewrite copies a document, passing each scalar through change. It goes into an object that is held as
// text, as the message in an SNS envelope is.
func rewrite(v any, path string, change func(path string, leaf any) any) any {
	below := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	switch v := v.(type) {
	case map[string]any:
		object := make(map[string]any, len(v))
		for k, member := range v {
			object[k] = rewrite(member, below(k), change)
		}
		return object
	case []any:
		list := make([]any, len(v))
		for i, element := range v {
			list[i] = rewrite(element, below(strconv.Itoa(i)), change)
		}
		return list
	case string:
		if strings.HasPrefix(strings.TrimSpace(v), "{") && json.Valid([]byte(v)) {
			inner := plain.Value([]byte(v))
			if changed := rewrite(inner, path, change); !reflect.DeepEqual(changed, inner) {
				return plain.Encode(changed)
			}
			return v
		}
	}
	return change(path, v)
}

func textAt(document any, path string) (text string) {
	if path == "" {
		return ""
	}
	rewrite(document, "", func(at string, leaf any) any {
		if at == path && leaf != nil {
			text = fmt.Sprint(leaf)
		}
		return leaf
	})
	return text
}

// WithKeysReversed returns the same JSON as another producer might write it.
func WithKeysReversed(body string) string {
	document, ok := plain.Decode([]byte(body))
	if !ok {
		return body
	}
	return reversed(document)
}

func reversed(v any) string {
	object, ok := v.(map[string]any)
	if !ok {
		return plain.Encode(v)
	}
	var members []string
	for _, k := range slices.Backward(slices.Sorted(maps.Keys(object))) {
		members = append(members, plain.Encode(k)+":"+reversed(object[k]))
	}
	return "{" + strings.Join(members, ",") + "}"
}
