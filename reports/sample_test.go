package reports_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

var start = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// crashedRun books n payments. The last one crashes after its write, and is booked again.
func crashedRun(n int) (*ledger.Journal, *ledger.Ledger) {
	j := &ledger.Journal{Start: start, End: start}
	seq := 0
	next := func() (int, time.Time) {
		seq, j.End = seq+1, j.End.Add(10*time.Millisecond)
		return seq, j.End
	}
	event := func(e ledger.Event) {
		e.Seq, e.At = next()
		j.Events = append(j.Events, e)
	}
	deliver := func(items []string, ending ledger.Ending) {
		inv := ledger.Invocation{
			Function: "Consumer", Queue: "Payments", RequestID: fmt.Sprint("r", seq), Ending: ending, Logs: []string{"booking " + items[0]},
			Attempts: []ledger.Attempt{{Items: items, MessageID: "m-" + items[0], Returned: ending != ledger.Succeeded}},
		}
		inv.Seq, inv.Start = next()
		call := ledger.Call{Invocation: len(j.Invocations), Operation: "dynamodb:UpdateItem", Status: 200, Entries: []ledger.Entry{{
			Class: ledger.State, Resource: "Accounts", Key: `{"account":"a-1"}`, Outcome: ledger.Landed, Items: items,
			Content: `{"key":{"account":"a-1"},"values":{":payment":"` + items[0] + `"}}`,
		}}}
		call.Seq, call.At = next()
		if ending == ledger.Crashed {
			event(ledger.Event{Kind: ledger.Hit, Items: items, Fault: "crash-after", Detail: "the process was killed"})
		}
		inv.EndSeq, inv.End = next()
		j.Invocations, j.Calls = append(j.Invocations, inv), append(j.Calls, call)
	}
	total := fmt.Sprint(1250 * n)
	l := &ledger.Ledger{Expected: n, Completed: n, Repeated: 1, Amounts: &ledger.Amounts{Expected: total, Completed: total, Repeated: "1250"}}
	for i := 1; i <= n; i++ {
		items := []string{fmt.Sprint("pay-", i)}
		j.Items = append(j.Items, stack.Item{ID: items[0], Amount: "1250"})
		l.Items = append(l.Items, ledger.Line{ID: items[0], Fate: ledger.Completed, Amount: "1250", Attempts: 1 + i/n})
		event(ledger.Event{Kind: ledger.Sent, Items: items, Resource: "Payments"})
		if i == n {
			deliver(items, ledger.Crashed)
			j.End = j.End.Add(125 * time.Second)
			j.Metrics = []ledger.Metric{{At: j.End, Namespace: "AWS/SQS", Name: "ApproximateAgeOfOldestMessage", Resource: "Payments", Value: 125}}
		}
		deliver(items, ledger.Succeeded)
	}
	j.Faults = []ledger.FaultUse{{Kind: "crash-after", Description: "a crash after the write", Fired: 1}}
	return j, l
}

// failing is the report of a gate that found the duplicate in crashedRun.
func failing(n int) *reports.Report {
	j, l := crashedRun(n)
	item := j.Items[n-1].ID
	r := &reports.Report{
		App: "payments", Backend: "embedded", Seed: 1,
		Stats: reports.Stats{Runs: 12, Invocations: 40, SimulatedSeconds: 1500, WallSeconds: 1.5},
		Findings: []ledger.Finding{{
			ID: "duplicate-1", Kind: ledger.KindDuplicate, Severity: ledger.Error, Function: "Consumer", Scenario: "sweep",
			Items: []string{item}, Summary: "The balance moved twice", Fix: "Make the write conditional.", Repro: "TOKEN", Cause: "TOKEN",
			Faults: []string{"a crash after the write"}, Rarity: 1, Story: j.Story(item),
			Differences: []ledger.Difference{{Resource: "Accounts", Key: "a-1", Clean: `{"balance":1250}`, Faulty: `{"balance":2500}`}},
		}},
		Scenarios: []reports.Scenario{
			{Name: "lint", Verdict: ledger.Pass},
			{Name: "sweep", Verdict: ledger.Fail, Ledger: l, Findings: []string{"duplicate-1"}, Runs: 12, Invocations: 40, RetrySets: j.RetrySets()},
			{Name: "reorder", Verdict: ledger.Skipped, Reason: "the work has no version"},
		},
		Effects: []reports.Effect{{Function: "Consumer", Operation: "dynamodb:UpdateItem", Resource: "Accounts", Judged: "by final value", Count: 1}},
		Coverage: []reports.Coverage{{
			Function: "Consumer", Operation: "dynamodb:UpdateItem", Resource: "Accounts", Occurrence: 1,
			Faults: map[string]ledger.Verdict{"crash-after": ledger.Fail, "refuse": ledger.Pass, "throttle": ledger.Skipped},
		}},
		Limits:   []string{"Streams are not followed."},
		Journals: map[string]*ledger.Journal{"TOKEN": j, "sweep": j},
	}
	r.Conclude()
	return r
}

// passing is the report of the same gate once the handler is mended.
func passing() *reports.Report {
	r := failing(2)
	r.Findings, r.Scenarios[1].Findings, r.Scenarios[1].Verdict = nil, nil, ledger.Pass
	r.Conclude()
	return r
}

// soaked has the text in each place where a user's own words can reach a report.
func soaked(text string) *reports.Report {
	r := failing(2)
	j, f, s := r.Journals["sweep"], &r.Findings[0], &r.Scenarios[1]
	j.Items[1].Body, j.Items[1].ID, j.Events[1].Items[0], j.Events[2].Detail, j.Events[2].Fault = text, text, text, text, text
	j.Invocations[1].Logs, j.Invocations[1].Response, j.Invocations[2].Function = []string{text}, text, text
	j.Calls[1].Entries[0].Key, j.Calls[1].Entries[0].Content, j.Faults[0].Description = text, text, text
	j.Metrics[0].Resource, j.Metrics[0].Dimensions = text, map[string]string{text: text}
	f.Items, f.Summary, f.Fix, f.Function, f.Faults, f.Scenario, f.Story = []string{text}, text, text, text, []string{text}, text, j.Story(text)
	f.Differences = []ledger.Difference{{Resource: text, Key: text, Clean: text, Faulty: "1 " + text}}
	s.Name, s.Ledger.Items[1].ID, s.Ledger.Items[1].Place, r.Journals[text] = text, text, text, j
	r.App, r.Notes, r.Limits = text, []string{text}, []string{text}
	r.Effects[0].Resource, r.Coverage[0].Resource, r.Scenarios[2].Reason = text, text, text
	site := ledger.Site{File: text + ".py", Line: 1}
	f.Sites, r.Excerpts, s.Work = []ledger.Site{site, site}, []reports.Excerpt{{Site: site, Lines: []string{text}}}, text
	f.Suggestion = &ledger.Suggestion{Why: text, Config: []byte(`{"id":` + strconv.Quote(draw.Plain(text)) + `}`)}
	r.Questions = []ledger.Question{{Summary: text, Function: text, Sites: f.Sites}}
	r.Scope = &reports.Scope{Tested: []string{text}, Untested: []reports.Untested{{Function: text, Reason: text}}, Gaps: []string{text}}
	r.Lines = []reports.FileLines{{File: site.File, Missed: []reports.MissedLine{{Line: 1, Text: text}}}}
	// A reason may have several lines, and each is laid out as one.
	line := strings.NewReplacer("\n", " ", "\r", " ").Replace(text)
	s.Reason, r.Doubts = line+"\n"+line, []string{line}
	r.Findings = append(r.Findings, ledger.Finding{ID: "config-1", Kind: ledger.KindConfig, Severity: ledger.Warning, File: text, Summary: text})
	r.Accept([]stack.Acceptance{{ID: "config-1", Reason: text}}, start)
	return r
}

func save(t testing.TB, r *reports.Report) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "café #1")
	NewWithT(t).Expect(reports.Save(dir, r)).To(Succeed())
	return dir
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}
