package deploy

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// deliveries lists what LocalStack sent on, by the id of the message that it came from.
type deliveries map[string][]note

// read turns the plugin's notes into the observer's events. A delivery is noted before the publish
// that caused it, so descent is worked out first.
func (d *deployment) read(notes []note) {
	sent := deliveries{}
	for _, n := range notes {
		if n.Kind != "sent" || n.Cause == "" {
			continue
		}
		sent[n.Cause] = append(sent[n.Cause], n)
		if n.Route == routeOnSuccess {
			d.receipts[n.ID] = true
		}
		// A FIFO queue answers a duplicate with the id of the first (FIFO-6).
		if n.ID != "" && n.ID != n.Cause && d.parents[n.ID] == "" {
			d.parents[n.ID] = n.Cause
		}
	}
	for _, n := range notes {
		place := d.names.id(n.Place)
		switch n.Kind {
		case "sent":
			d.readDelivery(n, sent)
		case "abandoned":
			d.readAbandoned(n, sent)
		case "dead-lettered":
			dlq, function := d.stack.Queue(place).DeadLetter, d.consumer(place)
			d.captures[copyID{dlq, n.ID}] = capture{function: function, back: place}
			d.report(ledger.Event{Kind: ledger.Captured, Resource: dlq, Function: function, Rule: "SQS-12",
				Detail: fmt.Sprintf("moved from %s after %d deliveries", place, n.ReceiveCount)}, n)
		case "expired":
			d.report(ledger.Event{Kind: ledger.Dropped, Resource: place, Function: d.failedBy(place, n.ID), Rule: "SQS-16", Detail: "retention ended"}, n)
		case "filtered":
			d.report(ledger.Event{Kind: ledger.Unmatched, Resource: place, Function: d.consumer(place), Rule: "ESM-18", Detail: "no filter matched"}, n)
		case "archived":
			if at := slices.IndexFunc(notes, func(put note) bool { return put.Kind == "sent" && put.ID == n.ID }); at >= 0 {
				n.Body = notes[at].Body
			}
			d.report(ledger.Event{Kind: ledger.Archived, Resource: place, Rule: "EB-11"}, n)
		case "throttled":
			// It is the only sign that a queue met a function at zero concurrency.
			d.observer.Metric(ledger.Metric{At: d.clock.Now(), Namespace: "AWS/Lambda", Name: "Throttles", Resource: place, Value: 1})
		case "broken":
			d.fail(unsupported("LocalStack cannot carry this run on: %s", d.names.outward(n.Error)))
		}
	}
}

func (d *deployment) report(event ledger.Event, about note) {
	event.At, event.MessageID = d.clock.Now(), about.ID
	d.observer.Event(event, d.message(d.names.id(about.Place), about.wireCopy))
}

// consumer returns the function of the stack that takes work from a place, or "".
func (d *deployment) consumer(place string) string {
	if mapping := d.stack.Consumer(place); mapping != nil {
		return mapping.Function
	}
	if f := d.stack.Function(place); f != nil && !f.External {
		return place
	}
	return ""
}

func (d *deployment) fansOut(place string) bool {
	return d.stack.Topic(place) != nil || d.stack.Bus(place) != nil || place == stack.DefaultBus
}

func (d *deployment) isReceipt(id string) bool {
	return id != "" && (d.receipts[id] || d.isReceipt(d.parents[id]))
}

// readAbandoned reports what became of an event that Lambda gave up on.
func (d *deployment) readAbandoned(event note, sent deliveries) {
	function := d.stack.Function(d.names.id(event.Place))
	var configured, kept, skipped bool
	for _, way := range []struct {
		route, rule string
		to          stack.Destination
	}{
		{routeOnFailure, "ASYNC-7", function.Async.OnFailure},
		{routeDeadLetter, "ASYNC-11", function.Async.DeadLetter},
	} {
		if way.to.To == "" {
			continue
		}
		configured = true
		at := slices.IndexFunc(sent[event.ID], func(n note) bool { return n.Route == way.route })
		if at < 0 {
			skipped = true
			continue
		}
		record := sent[event.ID][at]
		report := ledger.Event{Kind: ledger.Captured, Resource: way.to.To, Function: function.ID, Rule: way.rule, Detail: event.Condition}
		if record.Error != "" {
			report.Kind, report.Rule, report.Detail = ledger.CaptureFailed, "ASYNC-15", record.Error
			if d.denied[function.ID] && !way.to.Denied {
				report.Fault = backend.InjectedDenial
			}
			d.report(report, event)
			continue
		}
		kept = true
		d.quarantine(record, capture{function: function.ID, back: function.ID, work: event.Body}, sent)
		d.report(report, event)
	}
	switch {
	case skipped && !kept && event.Condition == "ZeroReservedConcurrency":
		d.fail(lacking(backend.ZeroConcurrencyDeadLetter))
	case skipped && !kept:
		d.fail(unsupported("LocalStack made no attempt to capture an event of %s (%s), where AWS would", function.ID, event.Condition))
	case !configured:
		rule := "ASYNC-3"
		if event.Condition == "ZeroReservedConcurrency" {
			rule = "CONC-3"
		}
		d.report(ledger.Event{Kind: ledger.Dropped, Resource: function.ID, Function: function.ID, Rule: rule, Detail: event.Condition}, event)
	}
}

// readDelivery reports a message that a topic or a bus did not get to anyone.
func (d *deployment) readDelivery(n note, sent deliveries) {
	place := d.names.id(n.Place)
	_, captured := d.captures[copyID{place, n.ID}]
	if n.Error == "" && d.fansOut(place) && len(sent[n.ID]) == 0 && !captured && !d.isReceipt(n.ID) {
		d.report(ledger.Event{Kind: ledger.Unmatched, Resource: place, Detail: "no rule or subscription matched"}, n)
	}
	if subscription, toDLQ := d.subscriptions[n.Sender]; toDLQ {
		d.readSubscriptionCapture(n, subscription, sent)
		return
	}
	if n.Error == "" || (n.Route != routeSubscription && n.Route != routeTarget) {
		return
	}

	dropped := ledger.Event{Kind: ledger.Dropped, Resource: place, Function: d.consumer(place), Detail: n.Error, Rule: "SNS-4"}
	sender := d.names.id(n.Sender)
	if topic := d.stack.Topic(sender); topic != nil {
		if slices.ContainsFunc(topic.Subscriptions, func(s stack.Subscription) bool { return s.To == place && s.DeadLetter.To != "" }) {
			return
		}
	} else if rule := d.stack.Rule(sender); rule != nil {
		if slices.ContainsFunc(rule.Targets, func(t stack.Target) bool { return t.To == place && t.DeadLetter.To != "" }) {
			d.fail(unsupported("LocalStack has no DLQs for EventBridge targets, and %s could not deliver to %s (%s)", sender, place, n.Error))
			return
		}
		dropped.Rule = "EB-8"
	}
	n.ID = n.Cause
	d.report(dropped, n)
}

func (d *deployment) readSubscriptionCapture(n note, subscription stack.Subscription, sent deliveries) {
	report := ledger.Event{Kind: ledger.Captured, Resource: subscription.DeadLetter.To, Function: d.consumer(subscription.To), Rule: "SNS-5"}
	if n.Error != "" {
		n.ID, report.Kind, report.Detail = n.Cause, ledger.CaptureFailed, n.Error
	} else {
		c := capture{function: report.Function, back: subscription.To}
		toSubscriber := func(refused note) bool { return refused.Place == d.names.arn(subscription.To) }
		if at := slices.IndexFunc(sent[n.Cause], toSubscriber); at >= 0 {
			c.work = sent[n.Cause][at].Body
		}
		d.quarantine(n, c, sent)
	}
	d.report(report, n)
}
