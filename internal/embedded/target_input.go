package embedded

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

var errInvalidJSON = errors.New("the target's input is not valid JSON")

// inputShaper turns an event into what a target is given.
type inputShaper struct {
	constant, template string
	path               jsonPath
	variables          map[string]jsonPath
}

func newInputShaper(t stack.Target) (s inputShaper, err error) {
	s = inputShaper{constant: t.Input, template: t.InputTemplate, variables: map[string]jsonPath{}}
	if s.path, err = parsePath(cmp.Or(t.InputPath, "$")); err != nil {
		return s, err
	}
	for _, name := range slices.Sorted(maps.Keys(t.InputPaths)) {
		if s.variables[name], err = parsePath(t.InputPaths[name]); err != nil {
			return s, err
		}
	}
	return s, nil
}

// shape returns the text even when it is invalid, since the DLQ gets that (EB-25).
func (s inputShaper) shape(event string, r *rule, now time.Time) (string, error) {
	var input string
	switch {
	case s.constant != "":
		input = s.constant
	case s.template != "":
		input = s.render(json.RawMessage(event), r, now)
	default:
		return cmp.Or(string(s.path.in(json.RawMessage(event))), "{}"), nil
	}
	if !json.Valid([]byte(input)) && !quotedLines.MatchString(input) {
		return input, errInvalidJSON
	}
	return input, nil
}

var (
	// quotedLines is the one form of a template that is not JSON: a string on each line.
	quotedLines = regexp.MustCompile(`^(\s*"(\\.|[^"\\\n])*"\s*)+$`)
	// templateToken matches what opens or closes a string, what looks as if it did, and placeholders.
	templateToken = regexp.MustCompile(`\\.|"|<[\w.-]+>`)
)

func (s inputShaper) render(event json.RawMessage, r *rule, now time.Time) string {
	inString, plainText := false, strings.HasPrefix(strings.TrimSpace(s.template), `"`)
	return templateToken.ReplaceAllStringFunc(s.template, func(token string) string {
		if token == `"` {
			inString = !inString
		}
		if token[0] != '<' {
			return token
		}
		value, known := s.variable(token[1:len(token)-1], event, r, now)
		switch {
		case !known:
			return token
		case !inString:
			return cmp.Or(string(value), `""`)
		case bytes.HasPrefix(value, []byte(`"`)) && plainText:
			return plain.Value(value).(string) // unescaped, so a quote in it breaks the input (EB-25)
		case bytes.HasPrefix(value, []byte(`"`)):
			return string(value[1 : len(value)-1])
		}
		// An object or a list loses its quotes inside a string, so that the string stays whole.
		return strings.ReplaceAll(string(value), `"`, "")
	})
}

func (s inputShaper) variable(name string, event json.RawMessage, r *rule, now time.Time) (value json.RawMessage, known bool) {
	switch name {
	case "aws.events.rule-arn":
		return plain.Marshal(r.arn), true
	case "aws.events.rule-name":
		return plain.Marshal(r.name), true
	case "aws.events.event.ingestion-time":
		return plain.Marshal(now.Format(millisecondTime)), true
	case "aws.events.event.json":
		return event, true
	case "aws.events.event":
		fields := plain.Value(event).(map[string]any)
		delete(fields, "detail")
		return plain.Marshal(fields), true
	}
	path, known := s.variables[name]
	return path.in(event), known
}

// jsonPath is a list of keys, indexes and wildcards.
type jsonPath []string

var pathStep = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\[(\d+|\*)\]|\['([^']+)'\])`)

func parsePath(text string) (path jsonPath, err error) {
	rest, ok := strings.CutPrefix(text, "$")
	for ok && rest != "" {
		step := pathStep.FindStringSubmatch(rest)
		if ok = step != nil; ok {
			path, rest = append(path, cmp.Or(step[1:]...)), rest[len(step[0]):]
		}
	}
	if !ok {
		return nil, &backend.UnsupportedError{Reason: fmt.Sprintf("the JSON path %q is not supported: use keys, indexes and *, as in $.detail.items[0].id", text)}
	}
	return path, nil
}

// in returns the value at the path, or nil. It works on the text, which keeps key order and exact numbers.
func (p jsonPath) in(value json.RawMessage) json.RawMessage {
	if len(p) == 0 || value == nil {
		return value
	}
	var (
		fields map[string]json.RawMessage
		list   []json.RawMessage
	)
	if json.Unmarshal(value, &fields) == nil {
		if p[0] != "*" {
			return p[1:].in(fields[p[0]])
		}
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			list = append(list, fields[key])
		}
	} else if json.Unmarshal(value, &list) != nil {
		return nil
	}
	if p[0] == "*" {
		found := []json.RawMessage{}
		for _, element := range list {
			if v := p[1:].in(element); v != nil {
				found = append(found, v)
			}
		}
		return plain.Marshal(found)
	}
	if i, err := strconv.Atoi(p[0]); err == nil && i >= 0 && i < len(list) {
		return p[1:].in(list[i])
	}
	return nil
}
