package template

import (
	"cmp"
	"time"

	"github.com/aftermath/aftermath/stack"
)

const (
	snsService    = "sns.amazonaws.com"
	eventsService = "events.amazonaws.com"
	s3Service     = "s3.amazonaws.com"
)

// destination resolves where a service delivers on behalf of source. It is zero when there is no
// reference, and when the stack cannot hold what it names, which is then an edge.
func (p props) destination(reference, typ, service string, source *resource) stack.Destination {
	if reference == "" {
		return stack.Destination{}
	}
	to := p.t.resolve(reference, typ)
	if to == nil {
		p.edges = append(p.edges, source.id+" delivers to "+p.t.describe(reference))
		return stack.Destination{}
	}
	p.leadsTo(to)
	if to.typ == typeFunction && source.typ != typeFunction {
		p.noteQualifier(to, reference)
	}
	d := stack.Destination{To: to.id}
	if source.typ == typeFunction {
		d.Denied = p.t.roleDenies(source, sendAction[to.typ], to)
	} else {
		d.Denied = p.t.serviceDenied(service, source, to)
	}
	if !d.Denied && p.t.keyLocksOut(service, source, to) {
		d.Denied, d.Locked = true, true
	}
	return d
}

func buildTopic(p props) {
	t := &stack.Topic{Resource: p.base(), FIFO: p.flag("FifoTopic", false)}
	p.built = t
	t.ContentDeduplication = p.flag("ContentBasedDeduplication", false)
	t.DeduplicatePerGroup = p.text("FifoThroughputScope") == "MessageGroup"
	t.MaxMessageBytes = p.number(&t.Resource, "MaximumMessageSize", 0)
}

func buildInlineSubscriptions(p props) {
	for _, subscription := range p.each("Subscription") {
		subscribe(subscription, p.resource)
	}
}

func buildSubscription(p props) {
	topic := p.t.resolve(p.required("TopicArn"), typeTopic)
	if p.loose = topic == nil || topic.typ != typeTopic; p.loose {
		p.t.fail(p.at, "TopicArn of %s must be a topic", p.id)
		return
	}
	topic.leadsTo(p.resource)
	p.checkKeys("FilterPolicy", "FilterPolicyScope", "RawMessageDelivery", "RedrivePolicy")
	subscribe(p, topic)
}

func subscribe(p props, topic *resource) {
	protocol := p.required("Protocol")
	typ, followed := map[string]string{"sqs": typeQueue, "lambda": typeFunction}[protocol]
	if !followed {
		p.edges = append(p.edges, "the topic "+topic.id+" has a subscription by "+protocol)
		return
	}
	s := stack.Subscription{Destination: p.destination(p.required("Endpoint"), typ, snsService, topic)}
	if s.To == "" {
		return
	}
	s.Position = p.position()
	s.Raw = p.flag("RawMessageDelivery", false)
	s.Filter, s.FilterBody = p.json("FilterPolicy"), p.text("FilterPolicyScope") == "MessageBody"
	s.DeadLetter = p.destination(p.in("RedrivePolicy").text("deadLetterTargetArn"), typeQueue, snsService, topic)
	built := topic.built.(*stack.Topic)
	built.Subscriptions = append(built.Subscriptions, s)
}

func buildBus(p props) { p.built = &stack.Bus{Resource: p.base()} }

// attach joins a rule or an archive to its bus.
func (p props) attach(reference string) *resource {
	bus := p.t.resolve(reference, typeBus)
	if p.loose = bus == nil || bus.typ != typeBus; p.loose {
		p.t.fail(p.at, "%s must be on an event bus, not %q", p.id, reference)
		return nil
	}
	bus.leadsTo(p.resource)
	p.leadsTo(bus)
	return bus
}

func buildRule(p props) {
	p.checkKeys("EventBusName", "EventPattern", "State", "Targets")
	reference := p.text("EventBusName")
	if p.loose = reference == "" && p.trace.err != nil; p.loose {
		return
	}
	pattern := p.json("EventPattern")
	if pattern == "" && p.trace.err == nil {
		return // a schedule
	}
	bus := p.attach(cmp.Or(reference, stack.DefaultBus))
	if bus == nil {
		return
	}
	r := &stack.Rule{Resource: p.base(), Bus: bus.id, Pattern: pattern, Disabled: p.text("State") == "DISABLED" || !p.flag("Enabled", true)}
	p.built = r
	for _, target := range p.each("Targets") {
		to := p.destination(target.required("Arn"), "", eventsService, p.resource)
		if to.To == "" {
			continue
		}
		// With a role, EventBridge does not need the target's own policy.
		if target.node.Get("RoleArn") != nil {
			to.Denied, to.Locked = false, false
		}
		retry, transformer := target.in("RetryPolicy"), target.in("InputTransformer")
		r.Targets = append(r.Targets, stack.Target{
			Destination: to, ID: target.text("Id"),
			Input: target.json("Input"), InputPath: target.text("InputPath"),
			InputPaths: transformer.textMap("InputPathsMap"), InputTemplate: transformer.text("InputTemplate"),
			Group:      target.in("SqsParameters").text("MessageGroupId"),
			Retries:    retry.number(&r.Resource, "MaximumRetryAttempts", stack.DefaultTargetRetries),
			MaxAge:     retry.seconds(&r.Resource, "MaximumEventAgeInSeconds", stack.DefaultTargetMaxAge),
			DeadLetter: p.destination(target.in("DeadLetterConfig").text("Arn"), typeQueue, eventsService, p.resource),
		})
	}
}

func buildArchive(p props) {
	if bus := p.attach(p.required("SourceArn")); bus != nil {
		const century = 36_500 // longer would overflow a Duration
		a := &stack.Archive{Resource: p.base(), Bus: bus.id, Pattern: p.json("EventPattern")}
		a.Retention = time.Duration(min(p.number(&a.Resource, "RetentionDays", 0), century)) * 24 * time.Hour
		p.built = a
	}
}
