package dynamo

import (
	"cmp"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/internal/dynamo/expr"
	"github.com/aftermath/aftermath/ledger"
)

// get is a read of one row, alone or in a batch or transaction.
type get struct {
	rowRef
	in         *input
	projection *expr.Projection
}

func (r *Request) addGet(in *input) (*get, error) {
	_, t, tableErr := r.addEntry(ledger.Read, in)
	placeholders := in.placeholders()
	projection := placeholders.Projection(in.ProjectionExpression)
	if err := cmp.Or(placeholders.Err(), tableErr); err != nil {
		return nil, err
	}
	r.mayLag = r.mayLag || !in.ConsistentRead
	return &get{rowRef{t, t.primary.position(in.Key)}, in, projection}, t.primary.checkKey(in.Key)
}

// fetch returns nil if there is no such row.
func (r *Request) fetch(g *get, options Options, m *meter) attr.Item {
	item := g.table.get(g.at)
	if options.Stale && !g.in.ConsistentRead {
		item = g.table.getStale(g.at, r.store.now())
	}
	m.read(g.table, g.table.primary, item.Size(), g.in.ConsistentRead)
	return g.projection.Apply(item)
}

func itemResponse(item attr.Item) object {
	if item == nil {
		return object{}
	}
	return object{"Item": item}
}

func (r *Request) parseGet() error {
	var in input
	if err := decode(r.body, &in); err != nil {
		return err
	}
	g, err := r.addGet(&in)
	r.run = func(options Options) (object, error) {
		m := meter{reporting: in.reporting}
		item := r.fetch(g, options, &m)
		return m.reportOne(itemResponse(item)), nil
	}
	return cmp.Or(in.check(), err)
}
