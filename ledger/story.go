package ledger

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// storyLogLines is how many of an invocation's last log lines a story quotes.
const storyLogLines = 6

// RetrySets returns, for each batch from a queue that was not wholly deleted, the items it returned.
func (j *Journal) RetrySets() [][]string {
	var sets [][]string
	for _, inv := range j.Invocations {
		var set []string
		for _, a := range inv.Attempts {
			if a.Returned && inv.Source().Acknowledges == ByDeletion {
				set = append(set, a.Items...)
			}
		}
		if set != nil {
			sets = append(sets, set)
		}
	}
	return sets
}

// Story tells what happened to these items, attempt by attempt. With no items it tells of all.
func (j *Journal) Story(items ...string) []Beat { return j.StoryOf(Finding{}, items...) }

// StoryOf is Story with the calls marked that make the effect which a finding is about.
func (j *Journal) StoryOf(f Finding, items ...string) []Beat {
	t := teller{journal: j, items: items, about: f}
	t.tellEvents()
	t.tellInvocations()
	t.tellCalls()
	slices.SortStableFunc(t.beats, func(a, b orderedBeat) int { return cmp.Compare(a.seq, b.seq) })
	story := make([]Beat, len(t.beats))
	for i, b := range t.beats {
		story[i] = b.Beat
	}
	return story
}

type orderedBeat struct {
	Beat
	seq int
}

type teller struct {
	journal *Journal
	items   []string
	about   Finding
	beats   []orderedBeat
}

// add keeps a beat if it is about one of the story's items, and reports whether it did.
func (t *teller) add(seq int, at time.Time, about []string, b Beat) bool {
	if len(t.items) > 0 {
		about = slices.DeleteFunc(slices.Clone(about), func(id string) bool { return !slices.Contains(t.items, id) })
		if len(about) == 0 {
			return false
		}
	}
	b.Item = strings.Join(about, ", ")
	b.Seconds = at.Sub(t.journal.Start).Round(time.Millisecond).Seconds()
	t.beats = append(t.beats, orderedBeat{b, seq})
	return true
}

var eventPhrases = map[EventKind]string{
	Sent:          "sent to %s",
	Captured:      "quarantined in %s",
	CaptureFailed: "not taken by %s",
	Dropped:       "dropped by %s",
	Unmatched:     "filtered out by %s",
	Archived:      "archived in %s",
	Redriven:      "redriven from %s",
	Replayed:      "replayed from %s",
	Cycling:       "still being retried from %s",
}

func (t *teller) tellEvents() {
	for _, e := range t.journal.Events {
		text := e.Detail
		if phrase, ok := eventPhrases[e.Kind]; ok {
			text = fmt.Sprintf(phrase, cmp.Or(e.Resource, e.Function))
			if e.Detail != "" {
				text += ": " + e.Detail
			}
		}
		if e.Rule != "" {
			text += " (" + e.Rule + ")"
		}
		about := e.Items
		if e.Kind == Step && len(about) == 0 {
			about = t.items
		}
		t.add(e.Seq, e.At, about, Beat{Text: text, Fault: e.Kind == Hit})
	}
}

func (t *teller) tellInvocations() {
	type delivered struct{ function, items string }
	attempts := map[delivered]int{}
	for _, inv := range t.journal.Invocations {
		logs := inv.Logs[max(0, len(inv.Logs)-storyLogLines):]
		for _, a := range inv.Attempts {
			key := delivered{inv.Function, strings.Join(a.Items, ",")}
			attempts[key]++
			ids := fmt.Sprintf("request %.8s", inv.RequestID)
			switch inv.Source().Acknowledges {
			case ByDeletion:
				ids = fmt.Sprintf("message %.8s, receive %d, %s", a.MessageID, a.ReceiveCount, ids)
			case ByCheckpoint:
				ids = fmt.Sprintf("record %s, %s", a.MessageID[max(0, len(a.MessageID)-8):], ids)
			}
			t.add(inv.Seq, inv.Start, a.Items, Beat{Text: fmt.Sprintf("attempt %d: delivered to %s (%s)", attempts[key], inv.Function, ids)})
			if inv.Ending != "" && t.add(inv.EndSeq, inv.End, a.Items, Beat{Text: endingPhrase(inv, a), Logs: logs}) {
				logs = nil
			}
		}
	}
}

func endingPhrase(inv Invocation, a Attempt) string {
	how := map[Ending]string{
		Succeeded: "the handler answered", Errored: "the handler raised an error", Crashed: "the process died",
		TimedOut: "the function timed out", Throttled: "the handler never ran",
	}[inv.Ending]
	if found := errorField.FindAllStringSubmatch(inv.Response, 2); inv.Ending == Errored && found != nil {
		slices.SortFunc(found, func(a, b []string) int { return strings.Compare(b[1], a[1]) })
		var parts []string
		for _, field := range found {
			line, _, _ := strings.Cut(field[2], `\n`)
			parts = append(parts, strings.ReplaceAll(line, `\"`, `"`))
		}
		how += fmt.Sprintf(" (%.160s)", strings.Join(parts, ": "))
	}
	return how + "; " + fatePhrase(inv.Source(), a.Returned)
}

func fatePhrase(from Source, returned bool) string {
	done, notDone := "acknowledged", "not acknowledged"
	switch from.Acknowledges {
	case ByDeletion:
		done, notDone = "deleted from "+from.Resource, "returned to "+from.Resource
	case ByCheckpoint:
		done, notDone = "the checkpoint of "+from.Resource+" moved past it", "the checkpoint of "+from.Resource+" stayed before it"
	}
	if returned {
		return notDone
	}
	return done
}

// errorField reads Lambda's error JSON, of which a journal may hold only the start.
var errorField = regexp.MustCompile(`"error(Type|Message)": *"((?:[^"\\]|\\.)+)`)

var outcomePhrases = map[Outcome]string{
	Landed:       "landed",
	Deduplicated: "ignored, its token was known",
	Declined:     "not applied, a condition failed",
	Rejected:     "rejected",
	Faulted:      "not applied",
}

func (t *teller) tellCalls() {
	for _, c := range t.journal.Calls {
		for _, e := range c.Entries {
			if e.Class == Telemetry {
				continue
			}
			outcome := outcomePhrases[e.Outcome]
			switch {
			case c.Late:
				outcome = "still unfinished when the process was frozen"
			case e.Class == Read && e.Outcome == Landed:
				outcome = "read"
			}
			if c.Error != "" && e.Outcome != Declined {
				outcome += " (answered " + c.Error + ")"
			}
			what := strings.TrimSpace(fmt.Sprintf("%s %s %.100s", c.Operation, e.Resource, e.Key))
			if e.Class == Action && e.Token != "" {
				what += fmt.Sprintf(" with token %.40s", e.Token)
			}
			culprit := c.Operation == t.about.Operation && e.Resource == t.about.Resource
			t.add(c.Seq, c.At, e.Items, Beat{Text: what + ": " + outcome, Culprit: culprit})
		}
	}
}
