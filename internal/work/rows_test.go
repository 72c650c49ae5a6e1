package work

import (
	"encoding/json"
	"testing"

	"github.com/aftermath/aftermath/stack"
)

func texts(seeds Seeds) []string {
	var all []string
	for _, row := range seeds.Rows {
		all = append(all, string(row.JSON))
	}
	return all
}

func TestSeedRowsAreCopiedOnceForEachNewIDAndGroup(t *testing.T) {
	app := appWith(stack.Work{ID: "id", Group: "account", Amount: "sum"}, `{"id":"pay-1","account":"acct-1","sum":50}`)
	table := stack.Table{Resource: stack.Resource{ID: "T"}}
	table.Key.Partition.Name = "pk"
	app.Stack.Tables = []stack.Table{table}
	app.Rows = map[string][]json.RawMessage{"T": {
		[]byte(`{"pk":"PAY#pay-1","due":50,"account":"acct-1"}`), []byte(`{"pk":"acct-1","limit":50}`), []byte(`{"pk":"rates"}`),
	}}
	bank := NewSeedbank(app)
	seeder, first := bank.Seeder(), bank.Initial
	items := mustItems(t, app, 4)
	same(t, len(first.Rows), 3)
	same(t, texts(seeder.For(items[0])), []string(nil))
	same(t, texts(seeder.For(items[1])), []string{`{"account":"acct-1","due":51,"pk":"PAY#pay-2"}`})
	same(t, texts(seeder.For(items[3])), []string{`{"account":"acct-2","due":57,"pk":"PAY#pay-4"}`, `{"limit":50,"pk":"acct-2"}`})
	same(t, texts(seeder.For(items[3])), []string(nil))
	same(t, texts(seeder.For(stack.Item{ID: "pay-9", To: "In", Malformed: true})), []string(nil))
}
