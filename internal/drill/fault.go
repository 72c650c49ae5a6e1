package drill

import (
	"cmp"
	"slices"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/draw"
)

// injection is a fault and when it begins, from the start of the drill.
type injection struct {
	at time.Duration
	faults.Fault
}

func (f injection) end() time.Duration {
	if f.Period == 0 {
		return never
	}
	return f.at + f.Period
}

func (d *Drill) readFaults(top keyPath) error {
	for i, f := range d.Faults {
		p := top.entry("faults", i)
		if err := p.moment("at", f.At); err != nil {
			return err
		}
		aimed, err := d.aim(p, f, d.arrivals)
		if err != nil {
			return err
		}
		d.injections = append(d.injections, injection{f.At, aimed})
	}
	slices.SortStableFunc(d.injections, func(a, b injection) int { return cmp.Compare(a.at, b.at) })
	return nil
}

// aim checks a fault, and picks its items from the arrivals.
func (d *Drill) aim(p keyPath, f fault, arrivals []arrival) (faults.Fault, error) {
	aimed := faults.Fault{
		Kind: string(f.Kind), Aim: faults.Aim{Function: f.Function, Operation: f.Operation, Resource: f.Resource},
		Limit: f.Times, Period: f.For, Delay: f.Delay, Size: f.Calls,
	}
	err := cmp.Or(p.at("kind").oneOf("fault", aimed.Kind, faults.Kinds()), p.period("for", f.For), p.moment("delay", f.Delay),
		p.atLeast("times", f.Times, 1), p.atLeast("next", f.Next, 1), p.atLeast("every", f.Every, 1), p.atLeast("calls", f.Calls, 1))
	if err == nil && p.has("function") {
		err = p.at("function").function(d.app.Stack, f.Function)
	}
	if err == nil && p.has("resource") {
		err = p.at("resource").callee(d.app.Stack, f.Resource)
	}
	if err != nil {
		return aimed, err
	}
	for _, key := range p.node().Keys() {
		if p.has(key) && !takes(aimed, key) {
			return aimed, p.at(key).errorf("%s has no effect on a fault of kind %s", key, f.Kind)
		}
	}
	if f.Next > 0 || f.Every > 0 {
		if aimed.Items = f.pick(arrivals); len(aimed.Items) == 0 {
			return aimed, p.errorf("the traffic has no item for this fault to aim at")
		}
	}
	if aimed.Kind == "capacity" && (f.Calls == 0 || f.Delay == 0) {
		return aimed, p.errorf("capacity needs calls and delay")
	}
	if err := aimed.Validate(); err != nil {
		return aimed, p.errorf("%v", err)
	}
	return aimed, nil
}

func takes(f faults.Fault, key string) bool {
	switch key {
	case "resource", "operation":
		return f.Behaviour().OnCall != nil || key == "resource" && f.Behaviour().While == faults.Unreachable
	case "next", "every", "times":
		return f.Behaviour().While == 0
	case "delay":
		return slices.Contains([]string{"slow", "capacity", "duplicate-delivery", "resend"}, f.Kind)
	case "calls":
		return f.Kind == "capacity"
	}
	return true
}

func (f fault) pick(arrivals []arrival) (items []string) {
	seen := 0
	for _, a := range arrivals {
		if a.at < f.At || a.item.Malformed {
			continue
		}
		if f.For > 0 && a.at >= f.At+f.For || f.Next > 0 && len(items) == f.Next {
			break
		}
		if seen++; seen%max(f.Every, 1) == 0 {
			items = append(items, a.item.ID)
		}
	}
	return items
}

// describe is Fault.String, kept to one line however many items the fault is aimed at.
func describe(f faults.Fault) string {
	if len(f.Items) > 3 {
		f.Items = []string{draw.Count(len(f.Items), "item")}
	}
	period := f.Period
	if f.Period = 0; period > 0 {
		return f.String() + ", for " + span(period)
	}
	return f.String()
}
