package ledger

import "testing"

func TestSourceIsStatedOrFollowsFromTheQueue(t *testing.T) {
	stream := Source{Resource: "Orders", Acknowledges: ByCheckpoint, Ordered: true}
	for name, c := range map[string]struct {
		inv  Invocation
		want Source
	}{
		"stated":       {Invocation{From: stream}, stream},
		"asynchronous": {Invocation{Attempts: []Attempt{{}}}, Source{Acknowledges: ByResult}},
		"standard":     {Invocation{Queue: "Q", Attempts: []Attempt{{}}}, Source{Resource: "Q", Acknowledges: ByDeletion}},
		"FIFO": {
			Invocation{Queue: "Q", Attempts: []Attempt{{Group: "g"}}},
			Source{Resource: "Q", Acknowledges: ByDeletion, Ordered: true},
		},
	} {
		if got := c.inv.Source(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
