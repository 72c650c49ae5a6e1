package work

import (
	"testing"

	"github.com/aftermath/aftermath/stack"
)

func TestSeedObjectsAreCopiedOnceForEachNewIDAndGroup(t *testing.T) {
	object := func(key, body string) stack.Object { return stack.Object{Bucket: "B", Key: key, Body: []byte(body)} }
	app := appWith(stack.Work{ID: "id", Group: "account", Amount: "sum"}, `{"id":"pay-1","account":"acct-1","sum":50}`)
	app.Objects = []stack.Object{
		object("pay-1.json", `{"due":50,"id":"pay-1"}`), object("in/pay-1.csv", "pay-1,pay-10\r\n"), object("pay-1.bin", "\xff pay-1"),
		object("acct-1", `{"limit":50}`), object("index", "pay-1"),
	}
	bank := NewSeedbank(app)
	seeder, first := bank.Seeder(), bank.Initial
	items := mustItems(t, app, 4)
	same(t, first.Objects, app.Objects)
	same(t, len(seeder.For(items[0]).Objects), 0)
	same(t, seeder.For(items[3]).Objects, []stack.Object{
		object("pay-4.json", `{"due":57,"id":"pay-4"}`), object("in/pay-4.csv", "pay-4,pay-10\r\n"), object("pay-4.bin", "\xff pay-1"),
		object("acct-2", `{"limit":50}`),
	})
	same(t, len(seeder.For(items[3]).Objects), 0)
}
