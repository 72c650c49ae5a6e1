package tap

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/pattern"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

type stub struct {
	stack.Stub
	// when is nil for a stub that takes any body.
	when *pattern.Pattern
}

// compileStubs leaves out a stub whose When is no pattern. Such a config does not load, and such an App does not start.
func compileStubs(given []stack.Stub) []stub {
	var stubs []stub
	for _, s := range given {
		if len(s.When) == 0 {
			stubs = append(stubs, stub{Stub: s})
		} else if when, err := pattern.Compile(string(s.When)); err == nil {
			stubs = append(stubs, stub{s, when})
		}
	}
	return stubs
}

// parameters returns what a stub's When is matched against: an AWS call's input, a body, or without one the query.
func (c *Call) parameters() any {
	switch {
	case c.aws != nil && c.aws.Protocol == wire.JSON:
		return c.aws.Input()
	case c.aws != nil:
		return typedForm(c.aws.Input())
	case c.web.Body == nil:
		return typedForm(formFields(c.request.URL.Query()))
	}
	if form, ok := c.web.Body.(plain.Object); ok && !json.Valid(c.body) {
		return typedForm(form)
	}
	return c.web.Body
}

// typedForm lets a pattern read a form as it would the same request in JSON: a[b] is nested as well, and 5 is a
// number as well as a text. A pattern matches a list if it matches any member.
func typedForm(form plain.Object) plain.Object {
	typed := plain.Object{}
	for _, name := range slices.Sorted(maps.Keys(form)) {
		value := form[name]
		if text, ok := value.(string); ok {
			switch scalar := plain.Value([]byte(text)).(type) {
			case json.Number, bool:
				value = []any{text, scalar}
			}
		}
		typed[name] = value
		holder, path := typed, strings.FieldsFunc(name, func(c rune) bool { return c == '[' || c == ']' })
		for ; len(path) > 1; path = path[1:] {
			inner, ok := holder[path[0]].(plain.Object)
			if !ok {
				inner = plain.Object{}
			}
			holder[path[0]], holder = inner, inner
		}
		if len(path) == 1 {
			holder[path[0]] = value
		}
	}
	return typed
}

// chooseStub returns the stub that would answer the call now, or nil.
func (c *Call) chooseStub() *stub {
	for _, s := range c.stubs {
		if s.After == "" || c.follows(s.After) {
			return s
		}
	}
	return nil
}

// noteStub chooses the stub, and records which it is.
func (c *Call) noteStub() *stub {
	s := c.chooseStub()
	if s != nil {
		c.Stub = s.Name()
	}
	return s
}

// follows reports whether one of the call's items has made a write.
func (c *Call) follows(write string) bool {
	return slices.ContainsFunc(c.Entries, func(e ledger.Entry) bool {
		return slices.ContainsFunc(owners(e), func(item string) bool { return c.world.written[itemWrite{write, item}] })
	})
}

// noteWrites remembers the writes that stubs wait for.
func (c *Call) noteWrites() {
	for _, s := range c.world.stubs {
		for i, e := range c.Entries {
			if s.After == "" || e.Outcome != ledger.Landed || e.Class == ledger.Read || !matchesAny(s.After, c.subjects(i)) {
				continue
			}
			for _, item := range owners(e) {
				c.world.written[itemWrite{s.After, item}] = true
			}
		}
	}
}

// owners returns an entry's items. Those with none, such as the calls under `serve`, count as one item's.
func owners(e ledger.Entry) []string {
	if len(e.Items) == 0 {
		return []string{""}
	}
	return e.Items
}

func (c *Call) applyStub(s *stub) Response {
	c.Stubbed = true
	response := c.stubResponse(s)
	for name, value := range s.Headers {
		response.Header.Set(name, value)
	}
	if c.aws == nil {
		return c.acceptHTTP(func() Response { return response })
	}
	if response.Status >= http.StatusBadRequest && c.earlier(0) == nil {
		c.conclude(ledger.Rejected)
		return response
	}
	for i := range c.Entries {
		c.accept(i, "")
	}
	return response
}

func (c *Call) stubResponse(s *stub) Response {
	status := cmp.Or(s.Status, http.StatusOK)
	value, _ := plain.Decode(s.Body)
	object, _ := value.(plain.Object)
	if c.aws != nil && status >= http.StatusBadRequest {
		code, message := wire.ReadError(Response{Body: s.Body})
		code = cmp.Or(code, strings.ReplaceAll(http.StatusText(status), " ", ""))
		return c.errorResponse(status, code, cmp.Or(message, "A stub gave this error."))
	}
	if text, ok := value.(string); ok {
		return textResponse(status, text)
	}
	if c.aws == nil || c.aws.AnswersRaw() || c.aws.Operation == "GetObject" || value != nil && object == nil {
		if len(s.Body) == 0 {
			return jsonResponse(status, []byte("{}"))
		}
		return jsonResponse(status, s.Body)
	}
	response := c.aws.Answer(object)
	response.Status = status
	return response
}
