// Package providers says how the HTTP APIs outside AWS treat a call: which POSTs only read, which calls are
// notices, where an idempotency key goes and how long it holds. Each provider is one file, with its sources.
package providers

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

const day = 24 * time.Hour

// Request is a call to a provider.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	// Body is the decoded JSON or form, or nil.
	Body any
}

// Profile is what is known of one provider.
type Profile struct {
	Name string
	// Hosts are patterns, in which * is any text.
	Hosts []string
	// Keys are the ways in which it deduplicates. A key that is not among them is ignored.
	Keys []Key
	// Reads change nothing, whatever their method. Notices are judged as e-mail is. Upserts set the fields that
	// they name, so a second one changes nothing.
	Reads, Notices, Upserts Calls
	// Subject lists the fields of an upsert's body that say what it changes, where its URL does not.
	Subject []string
	// Answer makes up a success. Without it, that is 200 and {}.
	Answer func(Exchange) Answer
	// Error words the body of an error as the provider's libraries expect it.
	Error func(Refusal) any
}

// Exchange is what an answer is made from.
type Exchange struct {
	Request
	// ID is 32 new hex digits.
	ID  string
	Now time.Time
	// Created holds what earlier answers of this run created, by the path of its collection.
	Created map[string][]plain.Object
}

// digits returns a new number of n digits.
func (x Exchange) digits(n int) string {
	return strings.Map(func(c rune) rune { return '1' + c%9 }, x.ID[:n])
}

// Answer is a success. A Body that is a string is sent as text, and nil as nothing.
type Answer struct {
	Status int
	Header map[string]string
	Body   any
}

// Refusal is an error. The zero value is none.
type Refusal struct {
	Status        int
	Code, Message string
	// First is the body of the first answer, where a known key is what is refused.
	First any
}

func refusal(status int, code, message string) Refusal {
	return Refusal{Status: status, Code: code, Message: message}
}

// Class returns how the provider's own list classes a call, or "" if it is in none.
func (p *Profile) Class(r Request) ledger.Class {
	switch {
	case p.Reads.have(r):
		return ledger.Read
	case p.Notices.have(r):
		return ledger.Message
	case p.Upserts.have(r):
		return ledger.State
	}
	return ""
}

// Key returns how a write is deduplicated: by the key that it carries, or else by the first that it could have
// carried. The zero Key is "not at all".
func (p *Profile) Key(r Request) Key {
	offered := slices.DeleteFunc(slices.Clone(p.Keys), func(key Key) bool { return !key.takes(r) })
	for _, key := range offered {
		if token, _ := key.Take(r); token != "" {
			return key
		}
	}
	if len(offered) == 0 {
		return Key{}
	}
	return offered[0]
}

// Succeed makes up the answer to a call that no stub answers.
func (p *Profile) Succeed(x Exchange, newID func() string) Answer {
	if p.Answer == nil {
		return ok(plain.Object{})
	}
	x.ID = newID()
	return p.Answer(x)
}

// Refuse words an error.
func (p *Profile) Refuse(r Refusal) any {
	if p.Error == nil {
		return plain.Object{"error": r.Code, "message": r.Message}
	}
	return p.Error(r)
}

func ok(body any) Answer { return Answer{Status: http.StatusOK, Body: body} }

// always is for a provider whose answer says nothing but that the call was taken.
func always(status int, body any) func(Exchange) Answer {
	return func(Exchange) Answer { return Answer{Status: status, Body: body} }
}

// Calls is a set of calls.
type Calls []*regexp.Regexp

// calls compiles patterns of a method and a path, in which * is any text and {id} one segment.
func calls(patterns ...string) Calls {
	wildcards := strings.NewReplacer(`\*`, ".*", `\{id\}`, "[^/]+")
	var set Calls
	for _, pattern := range patterns {
		pattern = strings.TrimSuffix(strings.Join(strings.Fields(pattern), " "), "/")
		set = append(set, regexp.MustCompile("^"+wildcards.Replace(regexp.QuoteMeta(pattern))+"/?$"))
	}
	return set
}

func (set Calls) have(r Request) bool {
	for _, pattern := range set {
		if pattern.MatchString(r.Method + " " + r.URL.Path) {
			return true
		}
	}
	return false
}
