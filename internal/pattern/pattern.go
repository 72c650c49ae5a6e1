// Package pattern matches JSON against EventBridge event patterns (EB-20 to EB-22). SNS filter
// policies and event source mapping filters use the same language.
package pattern

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
)

// maxCombinations is how many alternatives EventBridge lets the $or lists of a pattern multiply to.
const maxCombinations = 1000

// Pattern is a compiled event pattern. It is safe for concurrent use.
type Pattern struct{ root *node }

// A node is what the pattern asks of one place in the event. All of its parts must hold.
type node struct {
	fields map[string]*node
	lists  []list
	ors    [][]*node
	// nests is set where an object was written inside this one, as opposed to a name with dots.
	nests bool
}

// Compile checks a pattern as PutRule does. Its errors name the field at fault.
func Compile(patternJSON string) (*Pattern, error) {
	var text json.RawMessage
	if err := json.Unmarshal([]byte(patternJSON), &text); err != nil {
		return nil, fmt.Errorf("the pattern is not JSON: %w", err)
	}
	object, ok := plain.Value(text).(map[string]any)
	if !ok {
		return nil, errors.New("the pattern is not a JSON object")
	}
	root := &node{}
	if err := root.addObject(object); err != nil {
		return nil, err
	}
	if root.combinations() > maxCombinations {
		return nil, fmt.Errorf("the $or lists make more than %d combinations", maxCombinations)
	}
	return &Pattern{root}, nil
}

// Match reports whether the event matches. Anything but a JSON object does not.
func (p *Pattern) Match(eventJSON []byte) bool { return p.MatchValue(plain.Value(eventJSON)) }

// MatchValue is Match for an event that package plain has decoded.
func (p *Pattern) MatchValue(decoded any) bool {
	object, ok := decoded.(map[string]any)
	return ok && p.root.matches([]any{object})
}

func (n *node) addObject(object map[string]any) error {
	if len(object) == 0 {
		return errors.New("empty objects are not allowed")
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if err := n.addMember(name, object[name]); err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
	}
	return nil
}

func (n *node) addMember(name string, value any) error {
	switch value := value.(type) {
	case map[string]any:
		n.nests = true
		return n.descend(name).addObject(value)
	case []any:
		if name == "$or" && !slices.ContainsFunc(value, isListEntry) {
			return n.addOr(value)
		}
		compiled, err := compileList(value)
		field := n.descend(name)
		field.lists = append(field.lists, compiled)
		return err
	default:
		return errors.New("must be an object or an array")
	}
}

// isListEntry tells a field that happens to be called $or from the operator.
func isListEntry(value any) bool {
	object, ok := value.(map[string]any)
	if !ok {
		return true
	}
	_, err := compileList([]any{object})
	return err == nil
}

func (n *node) addOr(branches []any) error {
	if len(branches) < 2 {
		return errors.New("needs at least two objects")
	}
	var or []*node
	for _, branch := range branches {
		alternative := &node{}
		if err := alternative.addObject(branch.(map[string]any)); err != nil {
			return err
		}
		or = append(or, alternative)
	}
	n.ors = append(n.ors, or)
	return nil
}

// descend follows a name, in which dots mean nesting (EB-21).
func (n *node) descend(name string) *node {
	for step := range strings.SplitSeq(name, ".") {
		if n.fields == nil {
			n.fields = map[string]*node{}
		}
		if n.fields[step] == nil {
			n.fields[step] = &node{}
		}
		n = n.fields[step]
	}
	return n
}

func (n *node) combinations() int {
	product := 1
	for _, field := range n.fields {
		product = min(product*field.combinations(), maxCombinations+1)
	}
	for _, or := range n.ors {
		sum := 0
		for _, alternative := range or {
			sum += alternative.combinations()
		}
		product = min(product*sum, maxCombinations+1)
	}
	return product
}

// matches takes all that the event has at the node's place: nothing, one value or an array's elements.
func (n *node) matches(values []any) bool {
	for _, l := range n.lists {
		if !l.matches(values) {
			return false
		}
	}
	sawObject := false
	for _, value := range values {
		if object, ok := value.(map[string]any); ok {
			// Sibling fields must hold in one and the same element of an array.
			if n.matchesObject(object) {
				return true
			}
			sawObject = true
		}
	}
	return !sawObject && n.matchesObject(nil)
}

func (n *node) matchesObject(object map[string]any) bool {
	for name, field := range n.fields {
		if !field.matches(valuesAt(object, name)) {
			return false
		}
	}
	for _, or := range n.ors {
		if !slices.ContainsFunc(or, func(alternative *node) bool { return alternative.matchesObject(object) }) {
			return false
		}
	}
	return true
}

// valuesAt returns what an object has under a name, reading {"a.b":1} as {"a":{"b":1}} (EB-21).
func valuesAt(object map[string]any, name string) []any {
	var values []any
	direct, present := object[name]
	var dotted map[string]any
	for key, value := range object {
		if first, rest, ok := strings.Cut(key, "."); ok && first == name {
			if dotted == nil {
				dotted = map[string]any{}
			}
			dotted[rest] = value
		}
	}
	if dotted != nil {
		values = append(values, dotted)
		if nested, ok := direct.(map[string]any); ok {
			maps.Copy(dotted, nested)
			return values
		}
	}
	if present {
		values = appendFlat(values, direct)
	}
	return values
}

func appendFlat(values []any, value any) []any {
	array, ok := value.([]any)
	if !ok {
		return append(values, value)
	}
	for _, element := range array {
		values = appendFlat(values, element)
	}
	return values
}
