package tap

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// bus finds the bus that a name or ARN stands for, and returns its name too.
func (w *World) bus(given string) (destination, string) {
	name := cmp.Or(given, stack.DefaultBus)
	if _, after, ok := strings.Cut(name, ":event-bus/"); ok {
		name = after
	}
	to, s := outside(name, given), &w.app.Stack
	to.inStack = w.madeByAPI(arn("events", "event-bus/"+name)) ||
		name == stack.DefaultBus && (slices.ContainsFunc(s.Rules, func(r stack.Rule) bool { return r.Bus == name }) ||
			slices.ContainsFunc(s.Archives, func(a stack.Archive) bool { return a.Bus == name }))
	for _, b := range s.Buses {
		if b.Name == name {
			to = destination{resource: b.ID, names: []string{name, given}, inStack: true}
		}
	}
	return to, name
}

func (c *Call) decodeEvents() {
	input := c.aws.Input()
	if c.aws.Operation != "PutEvents" {
		// The backend knows only the stack's rules, and refuses the schedules that handlers create.
		to, _ := c.world.bus(plain.Text(input, "EventBusName"))
		to.inStack = to.inStack && isRead(c.aws.Operation)
		c.decodeAdministration(to, func() Response {
			response, _ := c.forwardJSON("AWSEvents", "1.1", input)
			return response
		})
		return
	}
	events := slices.Clone(plain.List(input, "Entries"))
	inStack := make([]bool, len(events))
	for i, event := range events {
		to, name := c.world.bus(plain.Text(event, "EventBusName"))
		content := plain.Object{"source": plain.Text(event, "Source"), "detail-type": plain.Text(event, "DetailType"), "body": plain.Text(event, "Detail")}
		if resources := plain.List(event, "Resources"); len(resources) > 0 {
			content["resources"] = resources
		}
		c.add(ledger.Entry{Class: ledger.Message, Resource: to.resource, Content: plain.Encode(content), Remedy: ledger.NoRemedy},
			entryDetails{names: to.names})
		if object, ok := event.(plain.Object); ok && to.inStack {
			object = maps.Clone(object)
			object["EventBusName"] = name
			events[i], inStack[i] = object, true
		}
	}
	c.singly = true
	c.ensureEntry(ledger.Message, stack.DefaultBus)
	c.carry = func(options Options) Response { return c.putEvents(events, inStack, options) }
}

func (c *Call) putEvents(events []any, inStack []bool, options Options) Response {
	if len(events) == 0 || len(events) > maxBatch {
		return c.reject(http.StatusBadRequest, "ValidationException", "PutEvents takes from 1 to 10 entries.") // EB-1
	}
	results := make([]any, len(events))
	var forwarded []int
	for i := range events {
		if slices.Contains(options.FailEntries, i) {
			c.Entries[i].Outcome = ledger.Faulted
			results[i] = eventError("InternalFailure", "Aftermath failed this entry.") // EB-2
		} else if inStack[i] {
			forwarded = append(forwarded, i)
		}
	}
	if len(forwarded) > 0 {
		response, output := c.forwardJSON("AWSEvents", "1.1", plain.Object{"Entries": pick(events, forwarded)})
		answered := plain.List(output, "Entries")
		if len(answered) != len(forwarded) {
			return c.relay(response)
		}
		for n, i := range forwarded {
			results[i] = answered[n]
		}
	}
	failures := 0
	for i, event := range events {
		if results[i] == nil {
			results[i] = c.world.outsideEvent(event)
		}
		if id := plain.Text(results[i], "EventId"); id != "" {
			c.accept(i, id)
		} else {
			failures++
		}
	}
	c.conclude(ledger.Rejected)
	return c.aws.Answer(plain.Object{"FailedEntryCount": failures, "Entries": results})
}

// outsideEvent is the result of an entry for a bus outside the stack (EB-3).
func (w *World) outsideEvent(event any) plain.Object {
	for _, field := range []string{"Source", "DetailType", "Detail"} {
		if plain.Text(event, field) == "" {
			return eventError("InvalidArgument", "Parameter "+field+" is not valid. Reason: "+field+" is a required argument.")
		}
	}
	detail, _ := plain.Decode([]byte(plain.Text(event, "Detail")))
	if _, ok := detail.(plain.Object); !ok {
		return eventError("MalformedDetail", "Detail is malformed.")
	}
	return plain.Object{"EventId": w.newID()}
}

func eventError(code, message string) plain.Object {
	return plain.Object{"ErrorCode": code, "ErrorMessage": message}
}
