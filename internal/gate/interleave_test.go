package gate

import (
	"math/rand/v2"
	"testing"

	"github.com/aftermath/aftermath/ledger"
)

// merge interleaves two lists of calls: first in the order given, and then turn about.
func merge(sides [2][]*ledger.Call, turns []int) []move {
	var moves []move
	for side := 1; len(sides[0])+len(sides[1]) > 0; {
		if side = 1 - side; len(moves) < len(turns) {
			side = turns[len(moves)]
		}
		if len(sides[side]) == 0 {
			side = 1 - side
		}
		moves, sides[side] = append(moves, move{side, sides[side][0]}), sides[side][1:]
	}
	return moves
}

func TestReversingRacesReachesEveryOrderThatCanDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	all, tried := 0, 0
	for range 300 {
		var sides [2][]*ledger.Call
		for side := range sides {
			for range 1 + random.IntN(4) {
				class := []ledger.Class{ledger.Read, ledger.State}[random.IntN(2)]
				entry := ledger.Entry{Class: class, Resource: "T", Key: string(rune('a' + random.IntN(3)))}
				sides[side] = append(sides[side], &ledger.Call{Operation: string(class), Entries: []ledger.Entry{entry}})
			}
		}
		want, orders := map[string]bool{}, map[string]bool{}
		for bits := range 1 << 8 {
			turns := make([]int, 8)
			for i := range turns {
				turns[i] = bits >> i & 1
			}
			order, name := merge(sides, turns), ""
			for _, s := range order {
				name += string(rune('0' + s.side))
			}
			want[signature(order)], orders[name] = true, true
		}

		x := explorer{seen: map[string]bool{}, planned: map[string]bool{}}
		for queue := [][]int{nil}; len(queue) > 0; queue = queue[1:] {
			queue = append(queue, x.next(merge(sides, queue[0]))...)
			tried++
		}
		all += len(orders)
		if len(x.seen) != len(want) {
			t.Fatalf("reached %d of %d distinct orders of %v", len(x.seen), len(want), merge(sides, nil))
		}
	}
	if tried*3 > all {
		t.Errorf("tried %d of %d orders, which skips too few", tried, all)
	}
}
