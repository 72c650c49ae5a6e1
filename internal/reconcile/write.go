package reconcile

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// effect is a sort of write that a function makes. Findings, questions and excuses are each about one.
type effect struct{ function, operation, resource string }

// String is also the pattern that matches the effect in the config.
func (e effect) String() string { return e.operation + " " + e.resource }

// isAWS tells an IAM action from an HTTP method.
func isAWS(operation string) bool { return strings.Contains(operation, ":") }

// service is the AWS service or the host that the effect is at.
func (e effect) service() string {
	if isAWS(e.operation) {
		service, _, _ := strings.Cut(e.operation, ":")
		return service
	}
	_, url, _ := strings.Cut(e.resource, "://")
	host, _, _ := strings.Cut(url, "/")
	return host
}

// entry is an entry of a journal, with the call and the function around it.
type entry struct {
	*ledger.Entry
	call     *ledger.Call
	function string
}

func (e entry) effect() effect { return effect{e.function, e.call.Operation, e.Resource} }

func (e entry) isOf(item string) bool { return slices.Contains(e.Items, item) }

// landed is true for a write that changed the world before its process was frozen.
func (e entry) landed() bool { return e.Outcome == ledger.Landed && !e.call.Late && isWrite(e.Entry) }

// entries yields every entry of a journal, in order.
func entries(j *ledger.Journal) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for c := range j.Calls {
			call := &j.Calls[c]
			for e := range call.Entries {
				if !yield(entry{&call.Entries[e], call, j.Invocations[call.Invocation].Function}) {
					return
				}
			}
		}
	}
}

// isWrite leaves out reads, telemetry and a library's own records, unless the config asks for them.
func isWrite(e *ledger.Entry) bool {
	asked := e.Expect != "" && e.Expect != stack.Ignore
	return asked || e.Class == ledger.State || e.Class == ledger.Message || e.Class == ledger.Action
}

func mayBeEffect(e *ledger.Entry) bool { return isWrite(e) && e.Expect != stack.Ignore }

// write is an entry that isWrite, as the model reads it.
type write struct {
	entry
	identity
	// afterFault is set when a fault hit an earlier call for the same item, in its invocation.
	afterFault bool
	// afterAction is set when a service had accepted an action for the same item before it, in its invocation.
	afterAction bool
	// login is set when it says nothing of any item, and its answer goes only into the headers of later calls.
	login bool
}

// identity says which writes stand for each other.
type identity struct {
	// key is masked, and noisyKey is set if that hid anything.
	key      string
	noisyKey bool
	// target is what the write lands on: a row, or a destination.
	target string
	// kind is the same for the writes that play one part for different items.
	kind string
}

// resourceKey is a row or object, by its real key.
type resourceKey struct{ resource, key string }

func (e entry) resourceKey() resourceKey { return resourceKey{e.Resource, e.Key} }

// writes reads a journal's writes, whatever became of them.
func (m *Model) writes(j *ledger.Journal) []*write {
	var all []*write
	type attempt struct {
		invocation int
		item       string
	}
	firstFault, acted, credentials := map[attempt]int{}, map[attempt]bool{}, credentialsIn(j)
	for e := range entries(j) {
		afterFault, afterAction := false, false
		for _, id := range e.Items {
			at := attempt{e.call.Invocation, id}
			afterFault = afterFault || 0 < firstFault[at] && firstFault[at] < e.call.Seq
			if e.call.Fault != "" && firstFault[at] == 0 {
				firstFault[at] = e.call.Seq
			}
			afterAction = afterAction || acted[at]
			if e.Class == ledger.Action && (e.Outcome == ledger.Landed || e.Outcome == ledger.Deduplicated) {
				acted[at] = true
			}
		}
		if isWrite(e.Entry) {
			login := credentials[e.call.Seq] && e.Expect == "" && m.names.In(e.Content) == nil && !m.holdsAmount(document.Parse(e.Content))
			all = append(all, &write{e, m.identify(e.call.Operation, e.Entry), afterFault, afterAction, login})
		}
	}
	return all
}

// credentialsIn finds the calls whose answer has a field that goes only into later headers. That tells a login from a charge.
func credentialsIn(j *ledger.Journal) map[int]bool {
	type source struct {
		call  int
		field string
	}
	elsewhere, credentials := map[source]bool{}, map[int]bool{}
	for _, c := range j.Calls {
		for _, use := range c.Uses {
			elsewhere[source{use.From, use.Field}] = elsewhere[source{use.From, use.Field}] || !use.InHeader
		}
	}
	for used, notOnlyInHeaders := range elsewhere {
		credentials[used.call] = credentials[used.call] || !notOnlyInHeaders
	}
	return credentials
}

func sharesItem(call *ledger.Call, e *ledger.Entry) bool {
	return slices.ContainsFunc(call.Entries, func(other ledger.Entry) bool {
		return slices.ContainsFunc(other.Items, func(id string) bool { return slices.Contains(e.Items, id) })
	})
}

// The roots of the paths under which noise is known.
func keyRoot(resource string) document.Path     { return document.Path(resource + " key") }
func valueRoot(resource string) document.Path   { return document.Path(resource + " value") }
func contentRoot(resource string) document.Path { return document.Path(resource + " content") }

func (m *Model) value(resource, stored string) any {
	return m.Mask(valueRoot(resource), document.Parse(stored), nil)
}

func (m *Model) content(e *ledger.Entry) any {
	return m.Mask(contentRoot(e.Resource), document.Parse(e.Content), nil)
}

func (m *Model) identify(operation string, e *ledger.Entry) identity {
	var id identity
	id.key = document.Canonical(m.Mask(keyRoot(e.Resource), document.Parse(e.Key), func(document.Path, string) { id.noisyKey = true }))
	switch e.Class {
	case ledger.State:
		id.target, id.kind = e.Resource+" "+id.key, e.Resource+" "+m.generalise(id.key)
	case ledger.Message:
		id.target, id.kind = e.Resource, e.Resource
	default:
		id.target, id.kind = e.Resource, operation+" "+e.Resource
	}
	return id
}

// withoutIDs turns work ids into 0.
func (m *Model) withoutIDs(text string) string {
	var named strings.Builder
	from := 0
	m.names.Scan(text, func(start, end int, _ []string) {
		named.WriteString(text[from:start] + "0")
		from = end
	})
	return named.String() + text[from:]
}

// generalise turns work ids, and words that hold a digit, into #.
func (m *Model) generalise(text string) string {
	text = m.withoutIDs(text)
	var general strings.Builder
	for i := 0; i < len(text); {
		end := i
		for end < len(text) && inWord(rune(text[end])) {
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

func inWord(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-+=", r))
}

// leadingWords keeps "lock-" of "lock-7f3a", but nothing of a UUID that happens to start with letters.
func leadingWords(word string) string {
	lead := word[:strings.LastIndexByte(word[:strings.IndexAny(word, "0123456789")], '-')+1]
	if strings.Trim(lead, "abcdefABCDEF-") == "" {
		return ""
	}
	return lead
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }
