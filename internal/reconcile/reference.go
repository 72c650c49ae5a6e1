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
	// Model knows the names of all the items, not only of those that were studied.
	*Model
	// sent holds every item, and wellFormed those that a clean run completes, in version order.
	sent       map[string]stack.Item
	wellFormed []stack.Item
	// whole is the clean run of the well-formed items.
	whole *ledger.Journal
	// wholeRows are the rows that it touched, without their text, and rowAt gives them by target.
	wholeRows []*fact
	rowAt     map[string]*fact
	// needs gives the effects that landed for each item in that run.
	needs map[string][]*write
	// ownAnswers holds the ids in providers' answers that each entity keeps to itself there.
	ownAnswers map[answer]bool
	check      ledger.Result

	worlds sync.Map // of func() (*world, error), by order
}

// NewReference makes the clean runs for these items, and checks them.
func NewReference(app stack.App, items []stack.Item, clean CleanRuns) (*Reference, error) {
	m, err := Infer(app, items, clean)
	if err != nil {
		return nil, err
	}
	r, err := m.reference(items)
	if err != nil {
		return nil, err
	}
	r.check, err = r.checkCleanRuns()
	return r, err
}

// Covers is true when every one of the items was studied, or is a malformed one of the same work.
func (r *Reference) Covers(items []stack.Item) bool {
	return !slices.ContainsFunc(items, func(item stack.Item) bool {
		return !slices.ContainsFunc(r.items, func(studied stack.Item) bool {
			return item == studied || item.Malformed && item.To == studied.To && item.Sample == studied.Sample
		})
	})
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

func (m Model) reference(items []stack.Item) (*Reference, error) {
	m.Masker = m.For(items)
	m.names = m.Names()
	r := &Reference{
		Model: &m, wellFormed: inVersionOrder(wellFormed(items)), whole: m.together,
		sent: make(map[string]stack.Item, len(items)), rowAt: map[string]*fact{}, needs: map[string][]*write{},
	}
	for _, item := range items {
		r.sent[item.ID] = item
	}
	if !slices.Equal(r.wellFormed, m.items) {
		var err error
		if r.whole, err = m.clean(r.wellFormed, Plain); err != nil {
			return nil, err
		}
	}
	writes := filter(r.writes(r.whole), func(w *write) bool { return mayBeEffect(w.Entry) })
	r.wholeRows = rowsOf(writes)
	for _, row := range r.wholeRows {
		r.rowAt[row.target] = row
	}
	for _, w := range writes {
		if w.landed() && r.isEffect(w) {
			for _, id := range w.Items {
				r.needs[id] = append(r.needs[id], w)
			}
		}
	}
	r.learnOwnAnswers()
	return r, nil
}

// Check returns what the clean runs themselves show.
func (r *Reference) Check() ledger.Result { return r.check }

// Sound is true when other runs can be judged against the clean ones. A question about those does not prevent it.
func (r *Reference) Sound() bool { return len(r.check.Findings)+len(r.check.Doubts) == 0 }

// SharesRows is true when several items write one row, so that their order can matter.
func (r *Reference) SharesRows() bool {
	return slices.ContainsFunc(r.wholeRows, func(row *fact) bool { return len(row.items()) > 1 })
}

// FirstComers are the items that change a seed row which the next item's same write leaves as it is, as in using up
// a credit. Only their retries can go wrong over it.
func (r *Reference) FirstComers() (ids []string) {
	for _, row := range r.wholeRows {
		if w := row.writes; len(w) > 1 && w[0].Before != "" && w[0].Before != w[0].After && w[1].Before == w[1].After && ids == nil {
			ids = w[0].Items
		}
	}
	return ids
}

// Journal returns the clean run of all the well-formed items.
func (r *Reference) Journal() *ledger.Journal { return r.whole }

// cleanWorld returns the world after a clean run of these items in this order.
func (r *Reference) cleanWorld(order []string) (*world, error) {
	build, _ := r.worlds.LoadOrStore(strings.Join(order, separator), sync.OnceValues(func() (*world, error) {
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
		clean := r.project(j)
		clean.failed = r.failureIn(j) != ""
		return clean, nil
	}))
	return build.(func() (*world, error))()
}
