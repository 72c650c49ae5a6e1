package drill

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/work"
	"github.com/aftermath/aftermath/stack"
)

// arrival is an item and when it is sent, from the start of the drill.
type arrival struct {
	at   time.Duration
	item stack.Item
}

// count is a float, which a mistyped rate cannot overflow.
func (t traffic) count() float64 {
	return float64(t.Burst) + math.Ceil(t.PerMinute*t.For.Minutes()-1e-9)
}

func (t traffic) check(p keyPath, app stack.App) error {
	err := cmp.Or(p.moment("at", t.At), p.period("for", t.For), p.atLeast("burst", t.Burst, 1), p.atLeast("malformedEvery", t.MalformedEvery, 1))
	switch {
	case err != nil:
		return err
	case p.has("burst") == p.has("perMinute") || p.has("perMinute") != p.has("for"):
		return p.errorf("traffic needs either perMinute and for, or burst")
	case t.count() < 1:
		return p.at("perMinute").errorf("perMinute must be above 0")
	case float64(t.MalformedEvery) > t.count():
		return p.at("malformedEvery").errorf("malformedEvery is %d, but this entry sends only %.0f items", t.MalformedEvery, t.count())
	}
	var entrances []string
	for _, w := range app.Work {
		entrances = append(entrances, w.Samples()[0].To)
	}
	return p.at("to").oneOf("work in aftermath.yaml that goes to", t.To, entrances)
}

func (d *Drill) readTraffic(top keyPath) error {
	total := 0.0
	for i := range d.Traffic {
		t, p := &d.Traffic[i], top.entry("traffic", i)
		t.To = cmp.Or(t.To, d.app.Samples()[0].To)
		if err := t.check(p, d.app); err != nil {
			return err
		}
		if total += t.count(); total > maxItems {
			return p.errorf("this brings the traffic to %.6g items, and the limit is %d", total, maxItems)
		}
		for n := range int(t.count()) {
			a := arrival{t.At, stack.Item{To: t.To, Malformed: t.MalformedEvery > 0 && (n+1)%t.MalformedEvery == 0}}
			if t.Burst == 0 {
				a.at += time.Duration(float64(n) / t.PerMinute * float64(time.Minute)).Round(time.Millisecond)
			}
			d.arrivals = append(d.arrivals, a)
		}
	}
	if len(d.arrivals) == 0 {
		return top.at("traffic").errorf("a drill needs some traffic")
	}
	slices.SortStableFunc(d.arrivals, func(a, b arrival) int { return cmp.Compare(a.at, b.at) })
	return d.makeItems(top.at("traffic"))
}

// makeItems numbers the items across all entrances, so that samples with one id give different ones.
// A workflow's are taken one after another instead, so that no entity misses a step.
func (d *Drill) makeItems(p keyPath) error {
	copies, taken, sentTo := map[string][]stack.Item{}, map[string]int{}, map[string]string{}
	for i := range d.arrivals {
		item := &d.arrivals[i].item
		to := item.To
		if copies[to] == nil {
			index := slices.IndexFunc(d.app.Work, func(w stack.Work) bool { return w.Samples()[0].To == to })
			steps := len(d.app.Work[index].Samples())
			var err error
			if copies[to], err = work.ItemsOf(d.app, index, (len(d.arrivals)+steps-1)/steps); err != nil {
				return p.errorf("cannot copy the sample for %s: %v", to, err)
			}
		}
		switch made := copies[to][i]; {
		case made.Step > 0 && item.Malformed:
			item.ID, item.Group = fmt.Sprintf("malformed-%d", i+1), copies[to][taken[to]].Group
		case made.Step > 0:
			*item = copies[to][taken[to]]
			taken[to]++
		case item.Malformed:
			item.ID, item.Group = made.ID, made.Group
		default:
			*item = made
		}
		if other, used := sentTo[item.ID]; used {
			return p.errorf("items for %s and %s would share the work id %s: give their samples equal ids, or unlike ones", other, item.To, item.ID)
		}
		sentTo[item.ID] = item.To
	}
	return nil
}
