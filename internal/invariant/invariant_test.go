package invariant

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

func table(id string) stack.Table {
	return stack.Table{Resource: stack.Resource{ID: id}, Key: stack.Key{Partition: stack.Attribute{Name: "id"}}}
}

var shop = stack.Stack{Tables: []stack.Table{table("Accounts"), table("aws_dynamodb_table.quotes")}}

func put(item, before, after string) ledger.Call {
	return ledger.Call{Operation: "dynamodb:PutItem", Sites: []ledger.Site{{File: item + ".py", Line: 7}}, Entries: []ledger.Entry{{
		Class: ledger.State, Resource: "Accounts", Key: "{}", Before: before, After: after, Outcome: ledger.Landed, Items: []string{item},
	}}}
}

func write(operation string, class ledger.Class, outcome ledger.Outcome, content string) ledger.Call {
	return ledger.Call{Operation: operation, Entries: []ledger.Entry{
		{Class: class, Resource: "Out", Content: content, Outcome: outcome, Items: []string{"ev-2"}},
	}}
}

func endOf(seeds []string, calls ...ledger.Call) *End {
	j := &ledger.Journal{Calls: calls, Items: []stack.Item{
		{ID: "ev-1", Group: "a", Step: 1, Body: `{"sum":0.1}`}, {ID: "ev-2", Group: "a", Step: 2, Body: `{"sum":0.2}`},
		{ID: "ev-11", Group: "b", Step: 1, Body: `{"sum":1}`}, {ID: "junk", Malformed: true},
	}}
	for i := range calls {
		calls[i].Seq = i + 1
	}
	rows := map[string][]json.RawMessage{}
	for _, seed := range seeds {
		rows["Accounts"] = append(rows["Accounts"], []byte(seed))
	}
	lines := []ledger.Line{{ID: "ev-1", Fate: ledger.Completed}, {ID: "ev-2", Fate: ledger.Completed}, {ID: "ev-11", Fate: ledger.Lost}}
	return NewEnd(shop, rows, j, ledger.Result{Ledger: ledger.Ledger{Items: lines}})
}

func compile(holds string) ([]Rule, error) {
	return Compile(stack.App{Stack: shop, Invariants: []stack.Invariant{{Name: "rule", Holds: holds, File: "aftermath.yaml", Line: 9}}})
}

func given(end *End) func() (*End, error) { return func() (*End, error) { return end, nil } }

func judged(t *testing.T, holds string, end *End, clean Clean) ledger.Result {
	t.Helper()
	g := NewWithT(t)
	rules, err := compile(holds)
	g.Expect(err).NotTo(HaveOccurred())
	result, err := Judge(rules, end, clean)
	g.Expect(err).NotTo(HaveOccurred())
	return result
}

// expectTrue also checks each negation, so that none passes for want of being evaluated.
func expectTrue(t *testing.T, end *End, all ...string) {
	t.Helper()
	for _, holds := range all {
		clean := Clean{Same: given(end)}
		NewWithT(t).Expect(judged(t, holds, end, clean)).To(Equal(end.Result), holds)
		NewWithT(t).Expect(judged(t, "!("+holds+")", end, clean).Findings).To(HaveLen(1), holds)
	}
}

func TestAmountsStayExact(t *testing.T) {
	end := endOf([]string{
		`{"id":"a","x":0.1,"y":0.2,"z":0.30,"n":13.00,"big":9007199254740993,"wide":123456789012345678901234567890.01,"text":"0.10"}`,
	})
	for _, holds := range []string{
		"a.x + a.y == a.z", "a.x + 0.2 == 0.3", "a.z - a.x == a.y", "a.x * 3 == a.z", "3 * a.x == a.z", "a.z / 3 == a.x", "-a.x < 0",
		"type(a.n) == int && a.n == 13 && a.n == 13.0", "a.n + a.x == 13.1", "a.n > a.x && a.x <= 1 && a.x != 0", "1 == a.x * 10",
		"a.big != 9007199254740992", "a.big + 0.5 > a.big", "a.wide + a.x > a.wide", "a.x in [0.1, 0.5]",
		"string(a.wide) == '123456789012345678901234567890.01'", "int(a.x * 25) == 2", "double(a.text) + a.y == a.z",
		"[a.x, a.y, a.n].sum() == 13.3", "[].sum() == 0", "a.x + 1 == 1.1",
		"a.id + 'b' == 'ab' && a.id < 'b'", "a.?none.orValue(0) == 0",
	} {
		expectTrue(t, end, "tables.Accounts.all(a, "+holds+")")
	}
}

func TestTablesHoldTheSeedsAndTheLastWrites(t *testing.T) {
	declined := put("ev-1", "", `{"id":5}`)
	declined.Entries[0].Outcome = ledger.Declined
	end := endOf([]string{`{"id":10,"v":"seed"}`, `{"id":2.0,"v":"seed"}`, `{"id":3}`},
		put("ev-1", `{"id":2,"v":"seed"}`, `{"id":2,"v":"first"}`), put("ev-2", `{"id":2,"v":"first"}`, `{"id":2,"v":"second"}`),
		put("ev-1", `{"id":3}`, ""), put("ev-1", "", ""), declined)
	expectTrue(t, end,
		"tables.Accounts == [{'id': 2, 'v': 'second'}, {'id': 10, 'v': 'seed'}]", "size(writes) == 0",
		"size(tables.aws_dynamodb_table.quotes) == 0 && size(tables['aws_dynamodb_table.quotes']) == 0")
}

func TestRowsThatAProducerOrAPersonPutAreInTheirTable(t *testing.T) {
	j := &ledger.Journal{
		Items:  []stack.Item{{ID: "a", To: "Accounts", Body: `{"id":"a"}`}, {ID: "b", To: "Accounts", Body: `{"id":"b"}`}},
		Events: []ledger.Event{{Kind: ledger.Sent, Items: []string{"a"}}, {Kind: ledger.Sent, Items: []string{"b"}}},
		Calls:  []ledger.Call{put("a", `{"id":"a"}`, `{"id":"a","done":true}`)},
	}
	j.Calls[0].Seq, j.Edits = 1, []ledger.Edit{{Seq: 2, Resource: "Accounts", After: `{"id":"c"}`}}
	expectTrue(t, NewEnd(shop, nil, j, ledger.Result{}), "tables.Accounts == [{'id': 'a', 'done': true}, {'id': 'b'}, {'id': 'c'}]")
}

func TestWritesAreThoseThatWereAccepted(t *testing.T) {
	const refund = `{"url":"https://pay.test/refunds/7","body":{"sum":0.1}}`
	end := endOf(nil,
		write("POST", ledger.Action, ledger.Landed, refund), write("POST", ledger.Action, ledger.Deduplicated, refund),
		write("POST", ledger.Action, ledger.Faulted, refund), write("GET", ledger.Read, ledger.Landed, refund),
		write("sqs:DeleteMessage", ledger.Bookkeeping, ledger.Landed, "{}"), write("DELETE", ledger.State, ledger.Landed, `{"url":"u"}`),
		write("sqs:SendMessage", ledger.Message, ledger.Landed, `{"body":"{\"sum\":0.2}"}`),
		write("ses:SendEmail", ledger.Message, ledger.Landed, `{"Source":"shop"}`))
	expectTrue(t, end,
		"writes.map(w, w.operation) == ['POST', 'DELETE', 'sqs:SendMessage', 'ses:SendEmail']", "writes.all(w, w.resource == 'Out')",
		"writes.filter(w, has(w.body.sum)).map(w, w.body.sum).sum() == 0.3", "writes[3].body.Source == 'shop'",
		"writes[0].request.url.endsWith('/7')")
}

func TestItemsAreTheWellFormedOnes(t *testing.T) {
	expectTrue(t, endOf(nil),
		"items.map(i, i.id + ' ' + i.fate) == ['ev-1 completed', 'ev-2 completed', 'ev-11 lost']",
		"items.filter(i, i.group == 'a').map(i, i.body.sum).sum() == 0.3", "items[1].step == 2")
}

func TestAFindingShowsWhatBreaksTheRule(t *testing.T) {
	clean := endOf(nil, put("ev-2", "", `{"id":"a","sum":5}`), put("ev-11", "", `{"id":"b","sum":1}`))
	end := endOf(nil, put("ev-2", "", `{"id":"a","sum":-5}`), put("ev-11", "", `{"id":"b","sum":2}`))
	for _, holds := range []string{
		"tables.Accounts.all(a, a.sum >= 0)", "!tables.Accounts.exists(a, a.sum < 0)",
		"size(items) > 0 && tables.Accounts.filter(a, has(a.sum)).all(a, [a.sum].all(s, s >= 0))",
	} {
		g := NewWithT(t)
		findings := judged(t, holds, end, Clean{Same: given(clean)}).Findings
		g.Expect(findings).To(HaveExactElements(And(
			HaveField("Kind", ledger.KindInvariant), HaveField("Severity", ledger.Error), HaveField("Line", 9),
			HaveField("Summary", `The invariant "rule" is broken: `+holds),
			HaveField("Items", []string{"ev-1", "ev-2"}), HaveField("Sites", []ledger.Site{{File: "ev-2.py", Line: 7}}),
			HaveField("Differences", []ledger.Difference{
				{Resource: "Accounts", Key: `{"id":"a"}`, Clean: `{"id":"a","sum":5}`, Faulty: `{"id":"a","sum":-5}`},
			}),
			HaveField("Story", HaveLen(1)),
		)))
	}
}

func TestARepeatedWriteIsCounted(t *testing.T) {
	refund := func() ledger.Call {
		return write("POST", ledger.Action, ledger.Landed, `{"url":"u","body":{"of":"a"}}`)
	}
	result := judged(t, "writes.all(w, writes.exists_one(x, x.body == w.body))", endOf(nil, refund(), refund()), Clean{Same: given(endOf(nil, refund()))})
	NewWithT(t).Expect(result.Findings[0].Differences).To(Equal([]ledger.Difference{
		{Resource: "POST Out", Clean: `{"of":"a"}`, Faulty: `2 × {"of":"a"}`},
	}))
}

func TestARuleThatFailsWithNoFaultSaysSo(t *testing.T) {
	g, empty := NewWithT(t), endOf(nil)
	const holds = "size(tables.Accounts) > 0"
	g.Expect(judged(t, holds, empty, Clean{Same: given(empty), Whole: given(empty)}).Findings).
		To(HaveExactElements(HaveField("Summary", ContainSubstring("even in a clean run"))))

	// A run of fewer items is no evidence against a rule that needs them all.
	fewer := judged(t, holds, empty, Clean{Same: given(empty), Whole: given(endOf([]string{`{"id":1}`}))})
	g.Expect(fewer).To(And(HaveField("Findings", BeEmpty()), HaveField("Notes", HaveLen(1))))
}

func TestARuleThatCannotBeEvaluatedIsNoPass(t *testing.T) {
	end := endOf([]string{`{"id":"a","huge":1e999999999}`})
	for holds, want := range map[string]string{
		"tables.Accounts.all(a, a.sum > 0)":       "has(x.sum)",
		"tables.Accounts.all(a, a.id > 0)":        "different types",
		"tables.Accounts[0].id":                   "not true or false",
		"tables.Accounts.all(a, a.huge > 0)":      "too large",
		"tables.Accounts.map(a, a.id).sum() == 0": "different types",
		"items[0].body.sum / 0 == 1":              "division by zero",
	} {
		result := judged(t, holds, end, Clean{Same: given(end)})
		NewWithT(t).Expect(result.Doubts).To(HaveExactElements(ContainSubstring(want)), holds)
	}
}

func TestBadExpressionsAreExplained(t *testing.T) {
	for holds, want := range map[string]string{
		"tables.Accounts.all(a, a.sum >)": "a.sum >)\n                                ^",
		"rows.all(a, true)":               "undeclared reference to 'rows'\n",
		"tables.Acounts.all(a, true)":     `no table "Acounts"; did you mean "Accounts"?`,
		"size(tables['Orders']) == 0":     `no table "Orders"`,
		"size(items)":                     "must be true or false",
		"items.all(i, i.id.matches('('))": "invalid matches argument",
	} {
		_, err := compile(holds)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}
