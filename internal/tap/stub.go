package tap

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wildcard"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/ledger"
)

// applyConfig finds the call's stub and each entry's effect rule. The first that matches wins.
func (c *Call) applyConfig() {
	app := &c.world.app
	if len(app.Stubs) == 0 && len(app.Effects) == 0 {
		return
	}
	var all []string
	for i := range c.Entries {
		subjects := c.subjects(i)
		all = append(all, subjects...)
		for _, rule := range app.Effects {
			if matchesAny(rule.Match, subjects) {
				c.Entries[i].Expect = rule.Expect
				break
			}
		}
	}
	for i := range app.Stubs {
		if matchesAny(app.Stubs[i].Match, all) {
			c.stub = &app.Stubs[i]
			break
		}
	}
	if c.stub == nil {
		return
	}
	for i := range c.Entries {
		// With no row to add to, only the number of increments shows a duplicate.
		if e := &c.Entries[i]; e.Class == ledger.State && len(e.Increments) > 0 {
			e.Class = ledger.Action
		}
	}
}

// subjects lists the texts that name an entry.
func (c *Call) subjects(i int) []string {
	operations := []string{c.Operation}
	if c.aws != nil {
		if api := c.aws.Service + ":" + c.aws.Operation; api != c.Operation {
			operations = append(operations, api)
		}
	}
	var subjects []string
	for _, operation := range operations {
		subjects = append(subjects, operation, operation+" "+c.Entries[i].Resource)
		for _, name := range c.parts[i].names {
			subjects = append(subjects, operation+" "+name)
		}
	}
	// An SDK's calls are left out, or "POST *" would take over DynamoDB.
	if c.aws == nil || c.aws.ByURL {
		u := c.request.URL
		origin := c.request.Method + " " + u.Scheme + "://" + u.Host
		subjects = append(subjects, origin+u.RequestURI(), origin+u.EscapedPath(), origin+u.Path, origin+strings.TrimSuffix(u.Path, "/"))
	}
	return subjects
}

func matchesAny(pattern string, subjects []string) bool {
	pattern = strings.Join(strings.Fields(pattern), " ")
	for _, subject := range subjects {
		if wildcard.Match(pattern, subject) {
			return true
		}
	}
	return false
}

func (c *Call) applyStub() Response {
	response := c.stubResponse()
	for name, value := range c.stub.Headers {
		response.Header.Set(name, value)
	}
	if response.Status >= http.StatusBadRequest && c.earlier(0) == nil {
		c.conclude(ledger.Rejected)
		return response
	}
	if c.aws == nil {
		return c.acceptHTTP(response)
	}
	for i := range c.Entries {
		c.accept(i, "")
	}
	return response
}

func (c *Call) stubResponse() Response {
	status := cmp.Or(c.stub.Status, http.StatusOK)
	value, _ := plain.Decode(c.stub.Body)
	object, _ := value.(plain.Object)
	if c.aws != nil && status >= http.StatusBadRequest {
		code, message := wire.ReadError(Response{Body: c.stub.Body})
		code = cmp.Or(code, strings.ReplaceAll(http.StatusText(status), " ", ""))
		return c.errorResponse(status, code, cmp.Or(message, "A stub gave this error."))
	}
	if text, ok := value.(string); ok {
		return Response{Status: status, Header: http.Header{"Content-Type": {"text/plain; charset=utf-8"}}, Body: []byte(text)}
	}
	if c.aws == nil || c.aws.Protocol == wire.RESTJSON || c.aws.Operation == "GetObject" {
		if len(c.stub.Body) == 0 {
			return jsonResponse(status, []byte("{}"))
		}
		return jsonResponse(status, c.stub.Body)
	}
	response := c.aws.Answer(object)
	response.Status = status
	return response
}
