package work

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/aftermath/aftermath/stack"
)

func workflowWith(w stack.Work, samples ...string) stack.App {
	w.To = "In"
	for _, sample := range samples {
		w.Steps = append(w.Steps, stack.Work{Sample: []byte(sample)})
	}
	return stack.App{Work: []stack.Work{w}}
}

func withRows(app stack.App, rows ...string) stack.App {
	table := stack.Table{Resource: stack.Resource{ID: "T"}}
	table.Key.Partition.Name = "pk"
	app.Stack.Tables, app.Rows = []stack.Table{table}, map[string][]json.RawMessage{}
	for _, row := range rows {
		app.Rows["T"] = append(app.Rows["T"], []byte(row))
	}
	return app
}

func TestEachEntityGetsACopyOfEveryStep(t *testing.T) {
	app := workflowWith(stack.Work{ID: "id", Group: "order", Unique: []string{"payment"}},
		`{"id":"ev-1","order":"ord-1","payment":"p-1","pence":500}`, `{"id":"ev-2","order":"ord-1","undoes":"ev-1","url":"/p-1","pence":500}`)
	app.Work[0].Steps[0].Amount, app.Work[0].Steps[1].To = "pence", "Cancels"
	items := mustItems(t, app, 3)
	same(t, column(items, "id"), []string{"ev-1", "ev-2", "ev-11", "ev-12", "ev-21", "ev-22"})
	same(t, items[2:4], []stack.Item{
		{ID: "ev-11", To: "In", Step: 1, Group: "ord-2", Amount: "501", Body: `{"id":"ev-11","order":"ord-2","payment":"p-11","pence":501}`},
		{ID: "ev-12", To: "Cancels", Step: 2, Group: "ord-2", Body: `{"id":"ev-12","order":"ord-2","pence":501,"undoes":"ev-11","url":"/p-11"}`},
	})
	for _, item := range items {
		again, err := Complete(app, stack.Item{Group: item.Group, Step: item.Step})
		same(t, []any{again, err}, []any{item, nil})
	}
}

func TestStepsNeverShareAWorkID(t *testing.T) {
	for _, ids := range [][]string{
		{`1`, `2`}, {`"a"`, `"b"`}, {`"e-100"`, `"e-200"`}, {`"made"`, `"gone"`}, {`"id-2"`, `"id-3"`},
		{`"00000000-0000-4000-a000-000000000001"`, `"00000000-0000-4000-a000-000000000002"`},
		{`"b2d0c356-f92b-4629-a87f-786abc5ab1f2"`, `"a1d0c356-f92b-4629-a87f-786abc5ab1f2"`},
	} {
		for _, entity := range []string{`"id-1"`, `7`, `"alpha"`, `"c3d0c356-f92b-4629-a87f-786abc5ab1f2"`} {
			app := workflowWith(stack.Work{ID: "id", Group: "of"}, `{"id":`+ids[0]+`,"of":`+entity+`}`, `{"id":`+ids[1]+`,"of":`+entity+`}`)
			items := mustItems(t, app, 120)
			if got := distinct(append(column(items, "id"), column(items, "of")...)); got != 360 {
				t.Errorf("%v of %s: 120 entities have %d names", ids, entity, got)
			}
		}
	}
}

func TestEventsWithNoIDOfTheirOwnGetOne(t *testing.T) {
	app := workflowWith(stack.Work{Group: "order"}, `{"order":"ord-1","type":"made"}`, `{"order":"ord-1","type":"gone"}`)
	same(t, mustItems(t, app, 2)[3], stack.Item{ID: "ord-2/step-2", To: "In", Step: 2, Group: "ord-2", Body: `{"order":"ord-2","type":"gone"}`})
}

func TestAnEntitysRowsAreThereBeforeItsFirstStep(t *testing.T) {
	app := workflowWith(stack.Work{ID: "id", Group: "order"}, `{"id":"ev-1","order":"ord-1"}`, `{"id":"ev-2","order":"ord-1","sum":50}`)
	app.Work[0].Steps[1].Amount = "sum"
	app = withRows(app, `{"pk":"ord-1","due":50}`)
	seeder := NewSeedbank(app).Seeder()
	items := mustItems(t, app, 2)
	same(t, texts(seeder.For(items[2])), []string{`{"due":51,"pk":"ord-2"}`})
	same(t, texts(seeder.For(items[3])), []string(nil))
}

func TestItemsSayWhichEntryTheyBelongTo(t *testing.T) {
	flow := func(kind string) stack.Work {
		w := workflowWith(stack.Work{Group: "of"}, `{"of":"o-1"}`, `{"of":"o-1"}`).Work[0]
		w.Steps[1].Attributes = map[string]string{"kind": kind}
		return w
	}
	single := stack.Work{To: "In", ID: "id", Sample: []byte(`{"id":"s-1"}`), Attributes: map[string]string{"kind": "single"}}
	app := stack.App{Work: []stack.Work{flow("first"), single, flow("second")}}
	for index, want := range []string{"first", "single", "second"} {
		items, err := ItemsOf(app, index, 2)
		same(t, err, nil)
		same(t, Attributes(app, items[1])["kind"], want)
	}
}

func TestBadStepsAreExplained(t *testing.T) {
	good := workflowWith(stack.Work{Group: "of"}, `{"of":"o-1"}`, `{"of":"o-1"}`)
	itemsOf := func(samples ...string) error {
		_, err := ItemsOf(workflowWith(stack.Work{ID: "id", Group: "of"}, samples...), 0, 2)
		return err
	}
	errorOf := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"step 2: the sample has no entity":  itemsOf(`{"id":"e-1","of":"o-1"}`, `{"id":"e-2"}`),
		"step 2: the sample has no work id": itemsOf(`{"id":"e-1","of":"o-1"}`, `{"of":"o-1"}`),
		"would share the work id e-1":       itemsOf(`{"id":"e-1","of":"o-1"}`, `{"id":"e-1","of":"o-1"}`),
		"steps go from 1 to 2":              errorOf(Complete(good, stack.Item{ID: "A", Step: 3})),
		"no such work with Steps":           errorOf(Complete(stack.App{}, stack.Item{ID: "A", Step: 1})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestUniqueFieldsDifferFromItemToItemWithTheirSeeds(t *testing.T) {
	app := appWith(stack.Work{ID: "id", Amount: "sum", Unique: []string{"order", "line"}},
		`{"id":"ev-1","order":"ord-1","line":1,"count":1,"url":"/ord-1/ev-1","sum":50}`)
	app = withRows(app, `{"pk":"ORDER#ord-1","due":50}`)
	app.Objects = []stack.Object{{Bucket: "B", Key: "ord-1.txt", Body: []byte("for ord-1")}}
	items := mustItems(t, app, 3)
	same(t, items[1].Body, `{"count":1,"id":"ev-2","line":2,"order":"ord-2","sum":51,"url":"/ord-2/ev-2"}`)
	seeder := NewSeedbank(app).Seeder()
	seeds := seeder.For(items[1])
	same(t, texts(seeds), []string{`{"due":51,"pk":"ORDER#ord-2"}`})
	same(t, seeds.Objects, []stack.Object{{Bucket: "B", Key: "ord-2.txt", Body: []byte("for ord-2")}})

	for _, id := range []string{"A", "B"} {
		item, err := Complete(app, stack.Item{ID: id})
		same(t, err, nil)
		items = append(items, item)
	}
	same(t, distinct(column(items, "order")), 5)
}

func TestUniqueValuesOfOneSeriesNeverMeet(t *testing.T) {
	items := mustItems(t, appWith(stack.Work{ID: "id", Unique: []string{"from", "to"}}, `{"id":1,"from":"acct-1","to":"acct-2"}`), 30)
	same(t, distinct(append(column(items, "from"), column(items, "to")...)), 60)
}
