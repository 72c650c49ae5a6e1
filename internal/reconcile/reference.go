package reconcile

import (
	"slices"
	"strings"
	"sync"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Reference judges the runs of one set of items. It is safe for concurrent use.
type Reference struct {
	*Footprints
	// masker knows all the items, where that of the footprints knows those that were studied.
	masker
	// sent holds every item, and wellFormed those that a clean run completes, in version order.
	sent       map[string]stack.Item
	wellFormed []stack.Item
	// whole is the clean run of the well-formed items.
	whole *ledger.Journal
	// needs gives the writes that landed for each item in that run.
	needs map[string][]need
	check ledger.Result

	worlds sync.Map // of func() (*world, error), by order
}

// need is one write that an item must land.
type need struct {
	write
	target string
}

// NewReference makes the clean runs for these items.
func NewReference(app stack.App, items []stack.Item, clean CleanRuns) (*Reference, error) {
	footprints, err := Learn(app, items, clean)
	if err != nil {
		return nil, err
	}
	r, err := footprints.reference(items)
	if err != nil {
		return nil, err
	}
	r.check = r.checkCleanRuns()
	return r, nil
}

// Covers is true when every well-formed one of the items was studied.
func (r *Reference) Covers(items []stack.Item) bool {
	return !slices.ContainsFunc(items, func(item stack.Item) bool { return !item.Malformed && !slices.Contains(r.items, item) })
}

// Within returns the judge for items that the reference covers. It keeps what all the items taught,
// which a few of them could not: what adds up, and what is made once a batch.
func (r *Reference) Within(items []stack.Item) (*Reference, error) {
	part, err := r.reference(items)
	if err != nil {
		return nil, err
	}
	part.check = r.check
	return part, nil
}

func (f *Footprints) reference(items []stack.Item) (*Reference, error) {
	r := &Reference{
		Footprints: f, masker: newMasker(f.noise, items),
		sent: make(map[string]stack.Item, len(items)), needs: map[string][]need{}, whole: f.together,
	}
	for _, item := range items {
		r.sent[item.ID] = item
		if !item.Malformed {
			r.wellFormed = append(r.wellFormed, item)
		}
	}
	r.wellFormed = inVersionOrder(r.wellFormed)
	if !slices.Equal(r.wellFormed, f.items) {
		var err error
		if r.whole, err = f.clean(r.wellFormed, Plain); err != nil {
			return nil, err
		}
	}
	for w := range entries(r.whole) {
		if w.landed() && r.isEffect(r.masker, w.call.Operation, w.Entry) {
			one := need{w, r.target(w.Entry)}
			for _, id := range w.Items {
				r.needs[id] = append(r.needs[id], one)
			}
		}
	}
	return r, nil
}

// Check returns what the clean runs themselves show. Unless it passes, no other run can be judged.
func (r *Reference) Check() ledger.Result { return r.check }

// SharesRows is true when several items write one row, so that their order can matter.
func (r *Reference) SharesRows() bool {
	return slices.ContainsFunc(r.rows(r.whole), func(row *fact) bool { return len(row.items()) > 1 })
}

// Journal returns the clean run of all the well-formed items.
func (r *Reference) Journal() *ledger.Journal { return r.whole }

// cleanWorld returns the world after a clean run of these items in this order.
func (r *Reference) cleanWorld(order []string) (*world, error) {
	build, _ := r.worlds.LoadOrStore(strings.Join(order, "\x00"), sync.OnceValues(func() (*world, error) {
		if len(order) == 0 {
			return &world{}, nil
		}
		items := make([]stack.Item, len(order))
		for i, id := range order {
			items[i] = r.sent[id]
		}
		j := r.whole
		if !slices.Equal(items, r.wellFormed) {
			var err error
			if j, err = r.clean(items, Plain); err != nil {
				return nil, err
			}
		}
		return r.world(j, r.masker), nil
	}))
	return build.(func() (*world, error))()
}

// Effect is one kind of write in the clean run, and how it is judged.
type Effect struct {
	Function, Operation, Resource, Judged string
	Count                                 int
}

// Effects lists the writes that the first item makes.
func (r *Reference) Effects() []Effect {
	var all []Effect
	if len(r.items) == 0 {
		return nil
	}
	j := r.alone[r.items[0].ID]
	origins := deliveredOrigins(j)
	for w := range entries(j) {
		if w.Class == ledger.Read && w.Expect == "" || w.Outcome != ledger.Landed {
			continue
		}
		effect := Effect{w.function, w.call.Operation, w.Resource, r.howJudged(w, origins[w.MessageID]), 1}
		i := slices.IndexFunc(all, func(e Effect) bool { e.Count = 1; return e == effect })
		if i < 0 {
			all = append(all, effect)
		} else {
			all[i].Count++
		}
	}
	slices.SortStableFunc(all, func(a, b Effect) int {
		return strings.Compare(a.Function+" "+a.Resource+" "+a.Operation, b.Function+" "+b.Resource+" "+b.Operation)
	})
	return all
}

func (r *Reference) howJudged(w write, followed bool) string {
	kind := r.kind(w.call.Operation, w.Entry)
	switch {
	case w.Expect == stack.Ignore:
		return "ignored, by the config"
	case w.Expect != "":
		return string(w.Expect) + ", by the config"
	case !mayBeEffect(w.Entry):
		return "not an effect: " + string(w.Class)
	case r.transient[kind]:
		return "not an effect: the clean run deletes it again"
	case r.perBatch[kind]:
		return "not an effect: made once a batch, and names no item"
	case r.tallies[kind] != nil:
		return "by the sum of " + strings.Join(r.tallies[kind], ", ")
	case r.deletesNothing(w):
		return "not judged: there is no row to delete, until you add one under `tables`"
	case followed:
		return "followed into its consumers"
	case w.Class == ledger.State:
		return "by final value"
	case w.Class == ledger.Message:
		return "as a message that leaves the stack"
	case w.Token != "":
		return "by count, once for each token"
	}
	return "by count"
}

func (f *Footprints) deletesNothing(w write) bool {
	return w.Class == ledger.State && w.Before+w.After == "" && f.app.Stack.Table(w.Resource) != nil
}
