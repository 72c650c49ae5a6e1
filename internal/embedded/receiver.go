package embedded

import (
	"cmp"
	"fmt"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/stack"
)

// receiver is a resource that work can be delivered to.
type receiver interface {
	base() *receiverBase
	// take accepts a delivery from another AWS service.
	take(parcel) error
}

// receiverBase is what every receiver has.
type receiverBase struct {
	d             *deployment
	id, name, arn string
	created       time.Time
	tags          tags
	interrupted   bool
}

func (s *receiverBase) base() *receiverBase { return s }

func named(r stack.Resource) stack.Resource {
	r.Name = cmp.Or(r.Name, r.ID)
	return r
}

func (d *deployment) newBase(r stack.Resource, arn string) receiverBase {
	return receiverBase{d: d, id: r.ID, name: r.Name, arn: arn, created: d.now, tags: tags{}}
}

// newResource names something that is created through the API. Its id is its name, unless a resource
// of another kind has that id.
func (d *deployment) newResource(kind, name string) stack.Resource {
	if _, taken := d.byID[name]; taken {
		return stack.Resource{ID: kind + ":" + name, Name: name}
	}
	return stack.Resource{ID: name, Name: name}
}

func (d *deployment) register(p receiver) {
	d.byID[p.base().id], d.byARN[p.base().arn] = p, p
}

func (d *deployment) unregister(p receiver) {
	delete(d.byID, p.base().id)
	delete(d.byARN, p.base().arn)
}

// Has reports whether there is a resource with that ARN now, which may have been made through the API. The default
// bus counts only while it has rules.
func (d *deployment) Has(arn string) bool {
	b, isBus := d.byARN[arn].(*bus)
	return d.byARN[arn] != nil && (!isBus || b.name != stack.DefaultBus || len(b.rules) > 0)
}

func find[T receiver](d *deployment, kind, id string) (T, error) {
	p, ok := d.byID[id].(T)
	if !ok {
		return p, fmt.Errorf("the stack has no %s %q", kind, id)
	}
	return p, nil
}

// route is where something is to be delivered. As in AWS it is an ARN, which may come to name nothing.
// The zero value is none.
type route struct {
	arn    string
	denied bool
}

func (r route) none() bool { return r.arn == "" }

func (d *deployment) routeTo(to stack.Destination) route {
	if p, ok := d.byID[to.To]; ok {
		return route{p.base().arn, to.Denied}
	}
	return route{to.To, to.Denied}
}

func (d *deployment) idAt(r route) string {
	if p, ok := d.byARN[r.arn]; ok {
		return p.base().id
	}
	return r.arn
}

// consumerAt returns the function that would handle a delivery by the route, or "".
func (d *deployment) consumerAt(r route) string {
	switch p := d.byARN[r.arn].(type) {
	case *function:
		return p.id
	case *queue:
		return p.consumer()
	}
	return ""
}

// parcel is a message on its way to a receiver.
type parcel struct {
	// id is the id that it is to get there, or empty for a new one.
	id                     string
	body, subject          string
	attributes             attributes
	group, deduplicationID string
	traceHeader            string
	fromTopic              bool
	// fromRule marks an event that a rule sends. A bus that takes it sends it to no other bus (EB-28).
	fromRule bool
	lineage
}

// lineage is what a copy passes on to every copy that is made from it.
type lineage struct {
	origin string
	// failed is set on a copy that was captured, or that the handler parked.
	failed *failure
	// receipt marks a record that holds no work to lose: that of a success, or one without its payload.
	receipt bool
	// unasked marks what AWS sends of its own accord.
	unasked bool
	// discard is set on a stream's pointer, and covers then holds the origins of its records.
	discard *discard
	covers  []string
}

// failure is the way back from quarantine.
type failure struct {
	function string
	// retry hands the work to its consumer again, under the given id.
	retry func(id string) error
}

// identify gives the parcel its id, which is also the origin of a first copy.
func (d *deployment) identify(p *parcel) {
	if p.id == "" {
		p.id = d.newID()
	}
	p.origin = cmp.Or(p.origin, p.id)
}

func (p parcel) size() int { return len(p.body) + p.attributes.size() }

func (p parcel) describe() backend.Message {
	return backend.Message{ID: p.id, Origin: p.origin, Covers: p.covers, Unasked: p.unasked, Body: p.body}
}
