package drill

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/stack"
)

// Where failed work lands, as far as the template tells.

// lose words work that goes nowhere.
func (p *planner) lose(how string) {
	archives := slices.DeleteFunc(slices.Clone(p.stack.Archives), func(a stack.Archive) bool { return !p.reached[a.Bus] })
	if len(archives) == 0 {
		p.say("%s, and is LOST: nothing brings it back.", how)
		return
	}
	p.say("%s, and is LOST unless it came through an archive's bus.", how)
	p.strand(lostWork, "a replay of "+strings.Join(ids(archives), " or "))
}

// reach follows the routes of the template. A handler may send or write to anything
// that its environment names.
func (p *planner) reach(id string) {
	if id == "" || p.reached[id] {
		return
	}
	p.reached[id] = true
	for _, m := range p.stack.Mappings {
		if m.Queue == id {
			p.reach(m.Function)
		}
	}
	for _, m := range p.stack.StreamMappings {
		if m.Stream == id {
			p.reach(m.Function)
		}
	}
	if b := p.stack.Bucket(id); b != nil {
		for _, n := range b.Notifications {
			p.reach(n.To)
		}
		if b.EventBridge {
			p.reach(stack.DefaultBus)
		}
	}
	if t := p.stack.Topic(id); t != nil {
		for _, s := range t.Subscriptions {
			p.reach(s.To)
		}
	}
	for _, r := range p.stack.Rules {
		for _, t := range r.Targets {
			if r.Bus == id {
				p.reach(t.To)
			}
		}
	}
	if f := p.stack.Function(id); f != nil {
		p.reach(f.Async.OnSuccess.To)
		for _, r := range named(p.stack) {
			if namesResource(f.Env, r.Name) {
				p.reach(r.ID)
			}
		}
	}
}

func named(s stack.Stack) (all []stack.Resource) {
	for _, q := range s.Queues {
		all = append(all, q.Resource)
	}
	for _, t := range s.Topics {
		all = append(all, t.Resource)
	}
	for _, b := range s.Buses {
		all = append(all, b.Resource)
	}
	for _, f := range s.Functions {
		all = append(all, f.Resource)
	}
	for _, t := range s.Tables {
		all = append(all, t.Resource)
	}
	for _, b := range s.Buckets {
		all = append(all, b.Resource)
	}
	for _, stream := range s.Streams {
		all = append(all, stream.Resource)
	}
	return all
}

// eachConsumer visits one function, or all that the traffic reaches.
func (p *planner) eachConsumer(only string, visit func(*stack.Function)) {
	for i, f := range p.stack.Functions {
		if f.ID == only || only == "" && p.reached[f.ID] && !f.External {
			visit(&p.stack.Functions[i])
		}
	}
}

func (p *planner) fault(f faults.Fault) {
	switch b := f.Behaviour(); {
	case b.While == faults.NoConcurrency:
		p.eachConsumer(f.Function, p.switchedOff)
	case b.While == faults.CaptureDenied:
		p.eachConsumer(f.Function, func(fn *stack.Function) {
			places := captures(fn)
			for _, m := range p.streamsOf(fn) {
				if m.OnFailure.To != "" {
					places = append(places, m.OnFailure.To)
				}
			}
			if len(places) > 0 {
				p.lose(fmt.Sprintf("An event that %s gives up on is refused by %s (ASYNC-15)", fn.ID, strings.Join(places, " and ")))
			} else {
				p.say("%s has no DLQ or on-failure destination to deny.", fn.ID)
			}
		})
	case b.While == faults.JustConfigured:
		p.say("The queues and topics that buckets notify get one message with no Records (S3N-7).")
		return
	case b.While == faults.NewestFirst:
		p.say("Work lands where it did, newest first. A FIFO queue keeps its order.")
	case b.OnDelivery != nil && b.OnDelivery(f) != faults.InvokeThrottled:
		p.say("Work lands where it did. The handler must keep a second delivery from having a second effect.")
	default:
		p.eachConsumer(f.Function, p.failure)
	}
	if f.Period == 0 && f.Limit == 0 && len(f.Items) == 0 {
		p.left[faultsOn] = "an endFaults step, or for on the fault"
	}
}

// sources returns the queues that feed a function, and whether it is invoked asynchronously too.
func (p *planner) sources(f *stack.Function) (queues []*stack.Queue, async bool) {
	for _, m := range p.stack.Mappings {
		if m.Function == f.ID {
			queues = append(queues, p.stack.Queue(m.Queue))
		}
	}
	async = len(queues)+len(p.streamsOf(f)) == 0 || f.InvokedAsync
	for _, r := range p.stack.Rules {
		async = async || slices.ContainsFunc(r.Targets, func(t stack.Target) bool { return t.To == f.ID })
	}
	for _, t := range p.stack.Topics {
		async = async || slices.ContainsFunc(t.Subscriptions, func(s stack.Subscription) bool { return s.To == f.ID })
	}
	return queues, async
}

func (p *planner) failure(f *stack.Function) {
	queues, async := p.sources(f)
	for _, q := range queues {
		p.queueFailure(q, "A message that "+f.ID+" fails")
	}
	for _, m := range p.streamsOf(f) {
		p.streamFailure(m)
	}
	if async {
		p.abandoned(f, fmt.Sprintf("An event that %s fails is tried %s", f.ID, draw.Count(f.Async.Retries+1, "time")))
	}
}

func (p *planner) queueFailure(q *stack.Queue, subject string) {
	if q.FIFO {
		p.say("The rest of a failing message's group waits behind it in %s.", q.ID)
	}
	if q.DeadLetter == "" {
		p.say("%s returns to %s every %s, until retention deletes it after %s. Then it is LOST (SQS-16).", subject, q.ID, span(q.Visibility), span(q.Retention))
		p.say("Back by: a fix before then, or setDeadLetter to keep it.")
		return
	}
	p.say("%s returns to %s every %s, and after %s lands in %s.", subject, q.ID, span(q.Visibility), draw.Count(q.MaxReceiveCount, "receive"), q.DeadLetter)
	p.strand(heldIn+q.DeadLetter, "a moveTask on "+q.DeadLetter+", or a redrive")
}

// captures lists the places that take a function's failed events.
func captures(f *stack.Function) (places []string) {
	for _, to := range []stack.Destination{f.Async.OnFailure, f.Async.DeadLetter} {
		if to.To != "" && !to.Denied {
			places = append(places, to.To)
		}
	}
	return places
}

func (p *planner) abandoned(f *stack.Function, how string) {
	places := captures(f)
	if len(places) == 0 {
		p.lose(how + ", finds no DLQ or on-failure destination that takes it")
		return
	}
	for _, denial := range p.denials {
		if denial.Function != "" && denial.Function != f.ID || denial.at > p.until || denial.end() <= p.now {
			continue
		}
		if denial.at <= p.now && p.until <= denial.end() {
			p.lose(how + ", is refused by " + strings.Join(places, " and "))
			return
		}
		p.lose(how + ", is refused while its destination is denied")
	}
	p.say("%s, and lands in %s.", how, strings.Join(places, " and "))
	for _, place := range places {
		p.strand(heldIn+place, "a redrive of "+place)
	}
}

func (p *planner) switchedOff(f *stack.Function) {
	queues, async := p.sources(f)
	for _, q := range queues {
		p.say("Lambda may go on polling %s, and each throttled receive counts (CONC-5). Disabling the mapping is safer.", q.ID)
		p.queueFailure(q, "A throttled message")
	}
	for _, m := range p.streamsOf(f) {
		p.say("Records wait in %s and use up no retries, until their maximum age or their expiry (STREAM-18).", m.Stream)
	}
	if async {
		p.abandoned(f, "Each new event for "+f.ID+" gets no try at all (CONC-3)")
	}
}

func (p *planner) reserve(function string, reserved *int) {
	f := p.stack.Function(function)
	switch {
	case reserved != nil && *reserved == 0:
		p.left[functionOff+function] = "restoreConcurrency"
		p.switchedOff(f)
		return
	case reserved != nil:
		p.say("%s runs at most %d at once. Beyond that an event waits, and a queue's message uses up a receive (ASYNC-5, ESM-22).", function, *reserved)
	default:
		p.say("New work reaches %s.", function)
	}
	if places := captures(f); p.left[functionOff+function] != "" {
		p.say("What has landed in %s does not come back by itself (CONC-3).", cmp.Or(strings.Join(places, " or "), "a dead-letter queue"))
	}
	p.collect(functionOff + function)
}

// namesResource is true when a variable holds the name, or an ARN or URL that ends in it.
func namesResource(env map[string]string, name string) bool {
	for _, value := range env {
		if value[strings.LastIndexAny(value, "/:")+1:] == name {
			return true
		}
	}
	return false
}
