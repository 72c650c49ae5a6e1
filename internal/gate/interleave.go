package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
)

// maxInterleavings bounds the orders that are tried for one pair of deliveries.
const maxInterleavings = 48

func playOverlaps(st *stage) string {
	first, second := st.items[0].ID, st.items[1].ID
	for _, c := range st.consumers {
		if rival := st.rival(st.subject.App().Stack, c); rival > 0 && c.hasEffects {
			keys := st.schedule(faults.Overlap(first, st.items[rival].ID).In(c.ID))
			keys.Items = st.only(0, rival)
			st.interleave(st.attempt(keys))
		}
		if !c.canOverlap() || !c.hasEffects {
			continue
		}
		twice := st.schedule(faults.Overlap(first).In(c.ID))
		twice.Items = st.only(0)
		st.interleave(st.require(twice))

		// Further down a stack, the second item may not have arrived when the first is delivered.
		pair := st.schedule(faults.Overlap(first, second).In(c.ID))
		pair.Items = st.only(0, 1)
		st.interleave(st.attempt(pair))
	}
	st.overlapNeighbours()
	return "no two deliveries can overlap: the source keeps them in order, or the function's reserved concurrency is 1"
}

// interleave tries the other orders of two overlapping deliveries. Swapping calls that touch different
// things changes nothing, so each new order reverses one race of an order that is already known.
func (st *stage) interleave(trials []*trial) {
	if st.engine.Lacks(backend.Search) != "" {
		return
	}
	x := explorer{seen: map[string]bool{}, planned: map[string]bool{}}
	for tried := 1; len(trials) > 0 && !st.stopped(); {
		var next []schedule
		for _, t := range trials {
			if t.err != nil || len(t.turns) == 0 {
				continue
			}
			for _, turns := range x.next(movesOf(t)) {
				s := t.schedule
				s.Settings.Turns = turns
				next = append(next, s)
			}
		}
		if tried+len(next) > maxInterleavings {
			st.notes = appendNew(st.notes, fmt.Sprintf("Only %d orders were tried for %s.", maxInterleavings, next[0].Faults[0]))
			next = next[:maxInterleavings-tried]
		}
		tried += len(next)
		trials = st.attempt(next...)
	}
}

// explorer holds the signatures of the orders that have run, and of the openings that have run or will.
type explorer struct{ seen, planned map[string]bool }

// next takes an order that has run, and returns the turns that open new ones.
func (x explorer) next(moves []move) [][]int {
	if x.seen[signature(moves)] {
		return nil
	}
	x.seen[signature(moves)] = true
	for n := range len(moves) + 1 {
		x.planned[signature(moves[:n])] = true
	}
	var all [][]int
	for _, opening := range reversals(moves) {
		if x.planned[signature(opening)] {
			continue
		}
		x.planned[signature(opening)] = true
		turns := make([]int, len(opening))
		for i, one := range opening {
			turns[i] = one.side
		}
		all = append(all, turns)
	}
	return all
}

// move is a call by one of two overlapping invocations, the older being side 0.
type move struct {
	side int
	call *ledger.Call
}

// movesOf returns the calls of the two invocations, from the first at which both waited.
func movesOf(t *trial) []move {
	j, first := t.journal, t.turns[0]
	if first.Call >= len(j.Calls) {
		return nil
	}
	leader, partner := j.Calls[first.Call].Invocation, -1
	for i, inv := range j.Invocations {
		if seq := j.Calls[first.Call].Seq; i != leader && inv.Seq < seq && seq < inv.EndSeq {
			partner = i
		}
	}
	var moves []move
	for i := first.Call; i < len(j.Calls); i++ {
		switch j.Calls[i].Invocation {
		case leader:
			moves = append(moves, move{first.Chosen, &j.Calls[i]})
		case partner:
			moves = append(moves, move{1 - first.Chosen, &j.Calls[i]})
		}
	}
	return moves
}

func (a move) races(b move) bool {
	wide := isRangeRead(a.call.Operation) || isRangeRead(b.call.Operation)
	return a.side != b.side && slices.ContainsFunc(a.call.Entries, func(x ledger.Entry) bool {
		return slices.ContainsFunc(b.call.Entries, func(y ledger.Entry) bool {
			return x.Resource == y.Resource && (wide || x.Key == y.Key || x.Key == "" || y.Key == "") && (changesAnswers(x) || changesAnswers(y))
		})
	})
}

func isRangeRead(operation string) bool {
	return strings.Contains(operation, ":Query") || strings.Contains(operation, ":Scan") || strings.Contains(operation, ":List")
}

// changesAnswers is true for a write that another call could notice.
func changesAnswers(e ledger.Entry) bool {
	return e.Class == ledger.State || e.Class == ledger.Bookkeeping || e.Token != "" && e.Class != ledger.Read
}

// signature is the same for orders that cannot differ: it gives each side's calls, and who won each race.
func signature(moves []move) string {
	var sides [2][]string
	for i, s := range moves {
		lost := 0
		for _, earlier := range moves[:i] {
			if earlier.races(s) {
				lost++
			}
		}
		sides[s.side] = append(sides[s.side], fmt.Sprint(s.call.Operation, lost))
	}
	return fmt.Sprint(sides)
}

// reversals gives, for each race with no other inside it, the moves up to the point where the loser has won it.
func reversals(moves []move) [][]move {
	var all [][]move
	for i, winner := range moves {
		order := slices.Clone(moves[:i])
		for j := i + 1; j < len(moves); j++ {
			if moves[j].side == winner.side {
				continue
			}
			if slices.ContainsFunc(moves[i+1:j], moves[j].races) {
				break
			}
			order = append(order, moves[j])
			if winner.races(moves[j]) {
				all = append(all, order)
				break
			}
		}
	}
	return all
}
