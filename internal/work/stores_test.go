package work

import (
	"testing"

	"github.com/aftermath/aftermath/stack"
)

func TestAnObjectsKeyFollowsItsItem(t *testing.T) {
	app := stack.App{
		Stack: stack.Stack{Buckets: []stack.Bucket{{Resource: stack.Resource{ID: "Files"}}}},
		Work:  []stack.Work{{To: "Files", Key: "in/u-1/a b+o-1.json", Sample: []byte(`{"id":"o-1","user":"u-1"}`), ID: "id", Group: "user"}},
	}
	for want, item := range map[string]stack.Item{
		"in/u-2/a b+o-4.json": {ID: "o-4", Group: "u-2"},
		"in/bad/a b+bad.json": {ID: "bad", Malformed: true},
	} {
		item, err := Complete(app, item)
		if got := StoredKey(app, item); err != nil || got != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestAMalformedRowHasOnlyAKeyOfItsOwn(t *testing.T) {
	text, number := func(name string) stack.Attribute { return stack.Attribute{Name: name, Type: "S"} }, stack.Attribute{Name: "n", Type: "N"}
	for want, key := range map[string]stack.Key{
		`{"pk":"USER#bad","type":"order"}`: {Partition: text("pk"), Sort: text("type")},
		`{"n":999999999}`:                  {Partition: number},
		`{"type":"bad"}`:                   {Partition: text("type")},
	} {
		app := stack.App{
			Stack: stack.Stack{Tables: []stack.Table{{Resource: stack.Resource{ID: "Rows"}, Key: key}}},
			Work:  []stack.Work{{To: "Rows", Sample: []byte(`{"pk":"USER#u-1","type":"order","n":70101,"user":"u-1"}`), ID: "n", Group: "user"}},
		}
		if item, err := Complete(app, stack.Item{ID: "bad", Malformed: true}); err != nil || item.Body != want {
			t.Errorf("got %s and %v, want %s", item.Body, err, want)
		}
	}
}
