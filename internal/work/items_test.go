package work

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func mustItems(t *testing.T, app stack.App, n int) []stack.Item {
	t.Helper()
	items, err := Items(app, app.Work[0], n)
	if err != nil {
		t.Fatal(err)
	}
	return items
}

func appWith(w stack.Work, sample string) stack.App {
	w.To, w.Sample = "In", []byte(sample)
	return stack.App{Work: []stack.Work{w}}
}

// column returns what each item's body holds at a path.
func column(items []stack.Item, path string) []string {
	var values []string
	for _, item := range items {
		body := plain.Value([]byte(item.Body))
		values = append(values, textAt(body, path))
	}
	return values
}

func distinct(values []string) int { return len(slices.Compact(slices.Sorted(slices.Values(values)))) }

func TestItemsVaryInIDGroupVersionAndAmount(t *testing.T) {
	app := appWith(stack.Work{ID: "id", Group: "account", Version: "seq", Amount: "sum"},
		`{"id":"pay-1","account":"acct-1","seq":9,"sum":12.50,"url":"/acct-1/pay-1","note":"repay-1 <&>"}`)
	items := mustItems(t, app, 4)
	same(t, items[3], stack.Item{
		ID: "pay-4", To: "In", Group: "acct-2", Version: "12", Amount: "12.57",
		Body: `{"account":"acct-2","id":"pay-4","note":"repay-1 <&>","seq":12,"sum":12.57,"url":"/acct-2/pay-4"}`,
	})
	same(t, column(items, "account"), []string{"acct-1", "acct-1", "acct-1", "acct-2"})
	same(t, column(items, "sum"), []string{"12.50", "12.51", "12.53", "12.57"})
}

func TestTheNextIDKeepsItsForm(t *testing.T) {
	for id, want := range map[string]string{
		"order-009":                            "order-010",
		"M-1234-X":                             "M-1235-X",
		"alpha":                                "alpha-2",
		"ann7@example.com":                     "ann8@example.com",
		"b2d0c356-f92b-4629-a87f-786abc5ab1f2": "b2d0c356-f92b-4629-a87f-786ab0000001",
	} {
		same(t, next(id, 1), want)
		same(t, distinct(column(mustItems(t, appWith(stack.Work{ID: "id"}, `{"id":"`+id+`"}`), 300), "id")), 300)
	}
}

func TestTheNextVersionKeepsItsForm(t *testing.T) {
	for version, want := range map[string]string{
		"9": "10", "1.5": "2.5", "009": "010", "2030-01-31": "2030-02-01", "2030-01-31T23:59:59.120+01:00": "2030-02-01T00:00:00.120+01:00",
	} {
		same(t, nextVersion(version, 1), want)
	}
}

func TestIDsCannotBeMistakenForOtherText(t *testing.T) {
	same(t, mustItems(t, appWith(stack.Work{ID: "id"}, `{"id":1,"count":1}`), 2)[1].Body, `{"count":1,"id":70102}`)
	ids := column(mustItems(t, appWith(stack.Work{ID: "id"}, `{"id":"job-1","after":"job-2"}`), 4), "id")
	if slices.Contains(ids, "job-2") {
		t.Errorf("%v holds the id that every item names as its predecessor", ids)
	}
}

func TestPathsGoIntoJSONText(t *testing.T) {
	app := appWith(stack.Work{ID: "Message.id", Amount: "Message.sum"}, `{"Message":"{\"id\": 70001, \"sum\": 5}","Other":"{ \"kept\": 1 }"}`)
	same(t, mustItems(t, app, 2)[1].Body, `{"Message":"{\"id\":70002,\"sum\":6}","Other":"{ \"kept\": 1 }"}`)
}

func TestEnvelopeIDsDifferFromItemToItem(t *testing.T) {
	app := appWith(stack.Work{ID: "detail.data.order"},
		`{"id":"e","detail-type":"T","MessageId":"m","detail":{"id":"c","specversion":"1.0","data":{"order":"o-1","idempotency_key":"k","user":{"id":"u"}}}}`)
	items := mustItems(t, app, 3)
	for path, want := range map[string]int{"id": 3, "MessageId": 3, "detail.id": 3, "detail.data.idempotency_key": 3, "detail.data.user.id": 1} {
		if got := column(items, path); distinct(got) != want {
			t.Errorf("%s: got %v, want %d values", path, got, want)
		}
	}
	waiting := mustItems(t, appWith(stack.Work{ID: "order"}, `{"order":"o-1","approval_task_token":"t"}`), 3)
	if got := column(waiting, "approval_task_token"); distinct(got) != 3 {
		t.Errorf("the items share a task token: %v", got)
	}
	again, err := Complete(app, stack.Item{ID: items[2].ID})
	if err != nil || again.Body != items[2].Body {
		t.Errorf("the same work id gave %s, %v", again.Body, err)
	}
}

func TestCompleteFillsInFieldsAndMalformedBodies(t *testing.T) {
	app := appWith(stack.Work{ID: "detail.id", Amount: "detail.sum"}, `{"source":"s","detail-type":"T","detail":{"id":"a-1","sum":5}}`)
	complete := func(item stack.Item) stack.Item {
		item, err := Complete(app, item)
		if err != nil {
			t.Fatal(err)
		}
		return item
	}
	same(t, complete(stack.Item{ID: "B", Body: `{"detail":{"sum":7}}`}).Amount, "7")
	same(t, complete(stack.Item{ID: "B", Malformed: true}).Body, "<malformed, not JSON>")
	app.Stack.Buses = []stack.Bus{{Resource: stack.Resource{ID: "In"}}}
	same(t, complete(stack.Item{ID: "B", Malformed: true}).Body, `{"detail":{},"detail-type":"T","source":"s"}`)
}

func TestBadWorkIsExplained(t *testing.T) {
	app := appWith(stack.Work{ID: "id", Amount: "sum"}, `{"id":"a-1","sum":"lots"}`)
	noID := appWith(stack.Work{ID: "id"}, `{}`)
	errorOf := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		`amount "lots" is not a number`: errorOf(Items(app, app.Work[0], 1)),
		"more than the limit":           errorOf(Items(app, app.Work[0], MaxItems+1)),
		`no work id at "id"`:            errorOf(Items(noID, noID.Work[0], 1)),
		"needs an ID":                   errorOf(Complete(app, stack.Item{})),
		"no sample for Other":           errorOf(Complete(app, stack.Item{ID: "A", To: "Other"})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWithKeysReversed(t *testing.T) {
	same(t, WithKeysReversed(`{"a":1.0,"b":{"c":1,"d":2}}`), `{"b":{"d":2,"c":1},"a":1.0}`)
	same(t, WithKeysReversed("<text>"), "<text>")
}
