package deploy_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/stack"
)

func TestEventIsRetriedCapturedAndRedriven(t *testing.T) { // ASYNC-3, ASYNC-4, ASYNC-7
	onBoth(t, asyncStack("Failed", ""), func(r *story) {
		r.send("Fn", "a")
		r.drain(func(invocation *backend.Invocation, names []string) backend.Result {
			if invocation.RequestID != r.origins["a"] {
				r.t.Errorf("the request id changed to %s", invocation.RequestID)
			}
			return throw(invocation, names)
		})
		held, err := r.Inventory(r.t.Context())
		r.must(err)
		var record struct {
			Timestamp      time.Time
			RequestContext struct{ FunctionArn, Condition string }
		}
		r.must(json.Unmarshal([]byte(held[0].Body), &record))
		r.say("%v %s", record.RequestContext, record.Timestamp.Sub(start).Truncate(time.Second))
		r.redrive()
		r.say("%s", r.next().Payload)
	},
		"0s Fn gets a#1", "0s returns a", "1m0s Fn gets a#2", "1m0s returns a", "3m0s Fn gets a#3", "3m0s captured a at Failed Fn", "3m0s returns a",
		"3m0s {arn:aws:lambda:us-east-1:000000000000:function:fn:$LATEST RetriesExhausted} 3m0s",
		"3m0s quarantined a in Failed for Fn", "3m0s redriven a at Failed Fn", `3m0s {"id":"w-a"}`)
}

func TestDenialStopsTheDelivery(t *testing.T) { // ASYNC-15
	for _, s := range []stack.Stack{asyncStack("Dead", ""), asyncStack("", "Dead")} {
		s.Functions[0].Async.Retries = 0
		onBoth(t, s, func(r *story) {
			r.must(r.Deny(r.t.Context(), "Fn", true))
			r.send("Fn", "a")
			r.drain(throw)
			r.must(r.Deny(r.t.Context(), "Fn", false))
			r.send("Fn", "b")
			r.drain(throw)
			r.inventory()
		},
			"0s Fn gets a#1", "0s capture-failed a at Dead Fn deny-destination", "0s returns a",
			"0s Fn gets b#1", "0s captured b at Dead Fn", "0s returns b", "0s quarantined b in Dead for Fn")
	}
}

func TestZeroConcurrencyTurnsEventsAway(t *testing.T) { // CONC-3
	play := func(r *story) {
		r.must(r.SetConcurrency(r.t.Context(), "Fn", new(0)))
		r.send("Fn", "a")
		r.must(r.SetConcurrency(r.t.Context(), "Fn", nil))
		r.drain(succeed)
		r.redrive()
		r.drain(succeed)
	}
	onBoth(t, asyncStack("Failed", ""), play,
		"0s captured a at Failed Fn", "0s quarantined a in Failed for Fn", "0s redriven a at Failed Fn", "0s Fn gets a#1")
	onBoth(t, asyncStack("", ""), play, "0s dropped a at Fn Fn")
}

func TestEventsRepeatAndRunSideBySide(t *testing.T) { // ASYNC-6
	onBoth(t, asyncStack("", ""), func(r *story) {
		r.send("Fn", "a", "b")
		a, b := r.next(), r.next()
		r.inventory()
		r.must(r.Repeat(r.t.Context(), a, 0, start.Add(time.Hour)))
		r.handle(b, succeed)
		r.handle(a, succeed)
		again := r.next()
		r.say("same id: %t", again.RequestID == a.RequestID)
	}, "0s pending a in Fn for Fn", "0s pending b in Fn for Fn", "0s Fn gets b#1", "0s Fn gets a#1", "1h0m0s same id: true")
}

func TestRecordsAreFollowedThroughTopicsAndBuses(t *testing.T) {
	for to, lies := range map[string]string{"Alerts": "Alerts", "Relay": "Failed", "AlertBus": "AlertBus", "Pager": "Pager"} {
		s := asyncStack(to, "")
		s.Functions[0].Async.Retries = 0
		s.Functions = append(s.Functions, function("Pager"))
		s.Functions[1].External = true
		s.Topics = []stack.Topic{
			{Resource: resource("Alerts")},
			{Resource: resource("Relay"), Subscriptions: []stack.Subscription{{Destination: stack.Destination{To: "Failed"}}}},
		}
		s.Buses = []stack.Bus{{Resource: resource("AlertBus")}}
		onBoth(t, s, func(r *story) {
			r.send("Fn", "a")
			r.drain(throw)
			r.redrive()
			r.say("%s", r.next().Payload)
			r.inventory()
		}, "0s Fn gets a#1", "0s captured a at "+to+" Fn", "0s returns a", "0s quarantined a in "+lies+" for Fn",
			"0s redriven a at "+lies+" Fn", `0s {"id":"w-a"}`, "0s pending a in Fn for Fn")
	}
}

var accountInARN = regexp.MustCompile(`:(\d{12}):`)

func TestTopicDelivers(t *testing.T) { // SNS-2, SNS-3, SNS-5
	s := queueStack(false)
	s.Functions = append(s.Functions, function("Direct"))
	s.Topics = []stack.Topic{{Resource: resource("News"), Subscriptions: []stack.Subscription{
		{Destination: stack.Destination{To: "Jobs"}, Filter: `{"name":["a"]}`},
		{Destination: stack.Destination{To: "Direct", Denied: true}, Filter: `{"name":["b"]}`, DeadLetter: stack.Destination{To: "Dead"}},
	}}}
	onBoth(t, s, func(r *story) {
		r.send("News", "a", "b", "c")
		r.drain(succeed)
		r.redrive()
		invocation := r.next()
		var event events.SNSEvent
		r.must(json.Unmarshal(invocation.Payload, &event))
		r.say("%s %s", event.Records[0].SNS.Message, event.Records[0].SNS.Timestamp.Sub(start).Truncate(time.Second))
		r.say("%s", slices.Compact(accountInARN.FindAllString(string(invocation.Payload), -1)))
	}, "0s captured b at Dead Direct", "0s unmatched c at News", "0s Fn gets a#1", "0s quarantined b in Dead for Direct",
		"0s redriven b at Dead Direct", `0s {"id":"w-b"} 0s`, "0s [:000000000000:]")
}

func TestBusDelivers(t *testing.T) { // EB-5, EB-8, EB-11, EB-26
	s := asyncStack("", "")
	s.Buses = []stack.Bus{{Resource: resource("ShopBus")}}
	rule := func(id, pattern string, to stack.Destination) stack.Rule {
		return stack.Rule{Resource: resource(id), Bus: "ShopBus", Pattern: pattern, Targets: []stack.Target{{ID: "t", Destination: to}}}
	}
	s.Rules = []stack.Rule{
		rule("A", `{"account":["000000000000"],"detail":{"id":["w-a"]}}`, stack.Destination{To: "Fn"}),
		rule("B", `{"detail":{"id":["w-b"]}}`, stack.Destination{To: "Fn", Denied: true}),
		rule("C", `{"detail":{"id":["w-c"]}}`, stack.Destination{To: "Fn"}),
	}
	s.Rules[2].Disabled = true
	s.Archives = []stack.Archive{{Resource: resource("History"), Bus: "ShopBus", Pattern: `{"detail":{"id":["w-a"]}}`}}
	onBoth(t, s, func(r *story) {
		r.send("ShopBus", "a", "b", "c")
		var event events.EventBridgeEvent
		r.must(json.Unmarshal(r.next().Payload, &event))
		r.say("%s %s %t", event.AccountID, event.Time.Sub(start), event.ID == r.origins["a"])
	}, "0s archived a at History", "0s dropped b at Fn Fn", "0s unmatched c at ShopBus", "0s 000000000000 0s true")
}
