package reconcile

import (
	"iter"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// write is an entry with the call and function around it.
type write struct {
	*ledger.Entry
	call     *ledger.Call
	function string
	// afterFault is set when the call before it in its invocation was for the same item, and was hit by a fault.
	afterFault bool
	// again is set when that call was to the same place, so that this one may be its retry.
	again bool
}

// entries yields every entry of a journal, in order.
func entries(j *ledger.Journal) iter.Seq[write] {
	return func(yield func(write) bool) {
		faulted := map[int]*ledger.Call{}
		for c := range j.Calls {
			call := &j.Calls[c]
			before := faulted[call.Invocation]
			if call.Fault != "" {
				faulted[call.Invocation] = call
			} else if before != nil {
				delete(faulted, call.Invocation)
			}
			for e := range call.Entries {
				w := write{Entry: &call.Entries[e], call: call, function: j.Invocations[call.Invocation].Function}
				w.afterFault = before != nil && sharesItem(before, w.Entry)
				w.again = w.afterFault && before.Operation == call.Operation && before.Entries[0].Resource == w.Resource
				if !yield(w) {
					return
				}
			}
		}
	}
}

func sharesItem(call *ledger.Call, e *ledger.Entry) bool {
	return slices.ContainsFunc(call.Entries, func(other ledger.Entry) bool {
		return slices.ContainsFunc(other.Items, func(id string) bool { return slices.Contains(e.Items, id) })
	})
}

// mayBeEffect leaves out reads, and the writes that are never judged.
func mayBeEffect(e *ledger.Entry) bool {
	switch {
	case e.Expect == stack.Ignore || e.Class == ledger.Telemetry && e.Expect == "":
		return false
	case e.Expect != "":
		return true
	}
	return e.Class == ledger.State || e.Class == ledger.Message || e.Class == ledger.Action
}

// landed is true for a write that changed the world before its process was frozen.
func (w write) landed() bool {
	return w.Outcome == ledger.Landed && !w.call.Late && mayBeEffect(w.Entry)
}

func (w write) isOf(item string) bool { return slices.Contains(w.Items, item) }

// The roots of the paths under which noise is known.
func keyPath(resource string) string     { return resource + " key" }
func valuePath(resource string) string   { return resource + " value" }
func contentPath(resource string) string { return resource + " content" }

func (m masker) key(e *ledger.Entry) string {
	return canonical(m.mask(keyPath(e.Resource), parse(e.Key)))
}

func (m masker) value(resource, stored string) any { return m.mask(valuePath(resource), parse(stored)) }

func (m masker) content(e *ledger.Entry) any {
	return m.mask(contentPath(e.Resource), parse(e.Content))
}

// target is what a write lands on: a row, or a destination.
func (m masker) target(e *ledger.Entry) string {
	if e.Class == ledger.State {
		return e.Resource + " " + m.key(e)
	}
	return e.Resource
}

// kind is the same for the writes that play one part for different items.
func (m masker) kind(operation string, e *ledger.Entry) string {
	switch e.Class {
	case ledger.State:
		return e.Resource + " " + m.generalise(m.key(e))
	case ledger.Message:
		return e.Resource
	}
	return operation + " " + e.Resource
}

// withoutIDs turns work ids into 0.
func (m masker) withoutIDs(text string) string {
	var named strings.Builder
	from := 0
	m.names.scan(text, func(start, end int, _ []string) {
		named.WriteString(text[from:start] + "0")
		from = end
	})
	return named.String() + text[from:]
}

// generalise turns work ids, and words that hold a digit, into #.
func (m masker) generalise(text string) string {
	text = m.withoutIDs(text)
	var general strings.Builder
	for i := 0; i < len(text); {
		end := i
		for end < len(text) && (isAlphanumeric(text[end]) || strings.IndexByte("-+=", text[end]) >= 0) {
			end++
		}
		switch word := text[i:end]; {
		case word == "":
			general.WriteByte(text[i])
			end++
		case hasDigit(word):
			general.WriteString(leadingWords(word) + "#")
		default:
			general.WriteString(word)
		}
		i = end
	}
	return general.String()
}

// leadingWords keeps "lock-" of "lock-7f3a", but nothing of a UUID that happens to start with letters.
func leadingWords(word string) string {
	lead := word[:strings.LastIndexByte(word[:strings.IndexAny(word, "0123456789")], '-')+1]
	if strings.Trim(lead, "abcdefABCDEF-") == "" {
		return ""
	}
	return lead
}
