package tap

import (
	"iter"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// This file follows the values that plain HTTP writes are answered with into later requests. A login's answer
// goes only into headers, which is how the judge tells it from a charge.

var (
	// ordinaryHeader is one that a library fills in by itself.
	ordinaryHeader = regexp.MustCompile(`(?i)^(accept.*|cache-control|connection|content-.*|date|host|server|user-agent|vary)$`)
	// namingHeader says what a request is about, unless it is a sessionHeader, which says who asks.
	namingHeader  = regexp.MustCompile(`(?i)idempoten|^if-|^etag$|^location$|(id|ref|reference|number)$`)
	sessionHeader = regexp.MustCompile(`(?i)session|auth|(^|-)sid$`)
	// authScheme is a word of the Authorization header that is no credential.
	authScheme = regexp.MustCompile(`(?i)^(bearer|basic|token|oauth)$`)
)

// An answeredValue is a text that some calls were answered with.
type answeredValue struct {
	text string
	// offset is where its longest word starts.
	offset int
	// Each list holds the answers that have not been seen to reach that place yet.
	notInHeader, notElsewhere []answerField
}

type answerField struct {
	// call has its Seq only once the engine has recorded it.
	call *ledger.Call
	path string
}

// noteAnswer remembers the texts in the answer to a plain HTTP action, but for those that echo the request.
func (c *Call) noteAnswer(response Response) {
	if c.web == nil || c.Entries[0].Class != ledger.Action || response.Status >= http.StatusBadRequest {
		return
	}
	answer := plain.Object{"body": readBody(response.Header.Get("Content-Type"), response.Body)}
	for name, values := range response.Header {
		if name == "Set-Cookie" {
			for _, cookie := range (&http.Response{Header: response.Header}).Cookies() {
				answer["cookie."+cookie.Name] = cookie.Value
			}
		} else if !ordinaryHeader.MatchString(name) {
			answer["header."+name] = strings.Join(values, ",")
		}
	}
	for path, leaf := range leaves("", answer) {
		text, _ := leaf.(string)
		if v := c.world.answeredValue(strings.TrimSpace(text)); v != nil && !v.isIn(c.Entries[0].Content) {
			field := answerField{&c.Call, path}
			v.notInHeader, v.notElsewhere = append(v.notInHeader, field), append(v.notElsewhere, field)
		}
	}
}

// answeredValue returns the record of a text, or nil for one that cannot be followed.
func (w *World) answeredValue(text string) *answeredValue {
	longest, offset := "", 0
	for at, word := range words(text) {
		if len(word) > len(longest) {
			longest, offset = word, at
		}
	}
	if longest == "" || authScheme.MatchString(text) {
		return nil
	}
	if i := slices.IndexFunc(w.answered[longest], func(v *answeredValue) bool { return v.text == text }); i >= 0 {
		return w.answered[longest][i]
	}
	v := &answeredValue{text: text, offset: offset}
	w.answered[longest] = append(w.answered[longest], v)
	return v
}

func (v *answeredValue) isIn(text string) bool {
	for at := range words(text) {
		if v.isAround(text, at) {
			return true
		}
	}
	return false
}

// isAround reports whether a text holds the value, as whole words, with its longest word at an index.
func (v *answeredValue) isAround(text string, at int) bool {
	if at < v.offset {
		return false
	}
	rest, found := strings.CutPrefix(text[at-v.offset:], v.text)
	return found && (rest == "" || !isWordPart(rest[0]))
}

// noteUses records the answered values that the request holds.
func (c *Call) noteUses() {
	if len(c.world.answered) == 0 {
		return
	}
	if c.Entries[0].Class != ledger.Telemetry {
		c.findUses(c.request.URL.Path+" "+c.request.URL.RawQuery+" "+string(c.body), false)
		for _, e := range c.Entries {
			c.findUses(e.Content, false) // where the body was encoded
		}
	}
	if c.web == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(c.web.Header)) {
		if !ordinaryHeader.MatchString(name) {
			value := strings.Join(c.web.Header[name], " ")
			names := namingHeader.MatchString(name) && !sessionHeader.MatchString(name)
			c.findUses(value, !names && value != c.Entries[0].Token)
		}
	}
}

func (c *Call) findUses(text string, inHeader bool) {
	for at, word := range words(text) {
		for _, v := range c.world.answered[word] {
			waiting := &v.notElsewhere
			if inHeader {
				waiting = &v.notInHeader
			}
			if len(*waiting) == 0 || !v.isAround(text, at) {
				continue
			}
			for _, field := range *waiting {
				c.Uses = append(c.Uses, ledger.Use{From: field.call.Seq, Field: field.path, InHeader: inHeader})
			}
			*waiting = nil
		}
	}
}

func isWordPart(c byte) bool {
	return c >= utf8.RuneSelf || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
}

// words yields each run of letters and digits, with its index.
func words(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start := 0
		for i := range len(text) + 1 {
			if i < len(text) && isWordPart(text[i]) {
				continue
			}
			if start < i && !yield(start, text[start:i]) {
				return
			}
			start = i + 1
		}
	}
}
