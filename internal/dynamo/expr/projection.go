package expr

import "github.com/aftermath/aftermath/internal/dynamo/attr"

// Projection chooses the attributes that a read returns. A nil Projection keeps them all.
type Projection struct{ paths tree }

// Projection parses a ProjectionExpression.
func (s *Placeholders) Projection(text *string) *Projection {
	return parse(s, "ProjectionExpression", text, func(p *parser) *Projection {
		var projection Projection
		for more := true; more; more = p.accept(",") != "" {
			p.insert(&projection.paths, p.path())
		}
		return &projection
	})
}

// Apply returns the chosen part of an item. It is empty, not nil, if the item has none of it.
func (p *Projection) Apply(item attr.Item) attr.Item {
	if p == nil || item == nil {
		return item
	}
	if picked := p.paths.pick(item.Value()).Fields; picked != nil {
		return picked
	}
	return attr.Item{}
}

// Attributes lists the top-level attributes that the projection names.
func (p *Projection) Attributes() []string {
	if p == nil {
		return nil
	}
	return p.paths.attributes()
}
