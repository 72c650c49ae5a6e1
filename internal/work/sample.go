package work

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

// sample is a Work with the values that its paths lead to.
type sample struct {
	stack.Work
	document                   any
	id, group, version, amount string
	// unique holds the paths of the other fields that differ from item to item.
	unique map[string]bool
}

func newSample(w stack.Work) (*sample, error) {
	document, ok := plain.Decode(w.Sample)
	if !ok {
		return nil, fmt.Errorf("the sample for %s is not JSON", w.To)
	}
	s := &sample{
		Work: w, document: document, id: textAt(document, w.ID), group: textAt(document, w.Group),
		version: textAt(document, w.Version), amount: textAt(document, w.Amount),
	}
	if s.id == "" {
		return nil, fmt.Errorf("the sample for %s has no work id at %q", w.To, w.ID)
	}
	s.unique = map[string]bool{}
	rewrite(document, "", func(path string, leaf any) any {
		if text, isText := leaf.(string); isText && text != "" && !strings.Contains(text, s.id) && s.isUniqueByNature(path) {
			s.unique[path] = true
		}
		return leaf
	})
	return s, nil
}

// bodyOf copies the sample for an item. Other mentions of the id and group, as in a URL, follow them.
func (s *sample) bodyOf(item stack.Item) string {
	values := map[string]string{s.Amount: item.Amount, s.Version: item.Version, s.Group: item.Group}
	values[s.ID] = item.ID
	return plain.Encode(rewrite(s.document, "", func(path string, leaf any) any {
		if value := values[path]; value != "" && path != "" {
			return sameType(leaf, value)
		}
		text, isText := leaf.(string)
		if !isText || path == s.Group {
			return leaf
		}
		if s.unique[path] && item.ID != s.id {
			return derivedID(path, item.ID)
		}
		if isDistinctive(s.id) {
			text = replaceWord(text, s.id, item.ID)
		}
		if isDistinctive(s.group) && item.Group != "" {
			text = replaceWord(text, s.group, item.Group)
		}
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

// replaceWord replaces old where no letter or digit joins it.
func replaceWord(text, old, replacement string) string {
	joins := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	parts := strings.Split(text, old)
	if len(parts) == 1 || old == "" {
		return text
	}
	var out strings.Builder
	for i, part := range parts[:len(parts)-1] {
		out.WriteString(part)
		if joins(utf8.DecodeLastRuneInString(part)) || joins(utf8.DecodeRuneInString(parts[i+1])) {
			out.WriteString(old)
		} else {
			out.WriteString(replacement)
		}
	}
	return out.String() + parts[len(parts)-1]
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
