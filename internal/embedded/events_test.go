package embedded_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	everything       = `{"source":["shop"]}`
	invalidForEvents = "400 ValidationException"
)

func target(arn string) types.Target {
	return types.Target{Id: new(arn[strings.LastIndexAny(arn, ":/")+1:]), Arn: &arn, DeadLetterConfig: &types.DeadLetterConfig{Arn: new(queueARN("dlq"))}}
}

func (r *rig) rule(name, pattern string, targets ...types.Target) (arn string) {
	arn = *must(r.events.PutRule(ctx, &eventbridge.PutRuleInput{Name: &name, EventPattern: &pattern})).RuleArn
	must(r.events.PutTargets(ctx, &eventbridge.PutTargetsInput{Rule: &name, Targets: targets}))
	return arn
}

func withRule(t *testing.T) *rig {
	r := withQueue(t, nil)
	r.queue("dlq", nil)
	r.rule("all", everything, target(queueARN("q")))
	return r
}

func event(detail string) types.PutEventsRequestEntry {
	return types.PutEventsRequestEntry{Source: new("shop"), DetailType: new("Order"), Detail: &detail}
}

func (r *rig) tryPut(entries ...types.PutEventsRequestEntry) (*eventbridge.PutEventsOutput, error) {
	return r.events.PutEvents(ctx, &eventbridge.PutEventsInput{Entries: entries})
}

func (r *rig) put(detail string) (id string) {
	return *must(r.tryPut(event(detail))).Entries[0].EventId
}

func TestEB1Limits(t *testing.T) {
	r := withRule(t)
	half := event(`{"x":` + jsonOfSize(1<<19) + `}`)
	r.Expect([]string{refusal(r.tryPut(slices.Repeat([]types.PutEventsRequestEntry{event("{}")}, 11)...)), refusal(r.tryPut(half, half))}).To(HaveEach(invalidForEvents))
	r.Expect(r.receive("q")).To(BeEmpty())
	r.Expect(refusal(r.tryPut(half))).To(Equal(accepted))
}

func TestEB2EB3EntriesFailSingly(t *testing.T) {
	r := withRule(t)
	nameless := event("{}")
	nameless.Source = nil
	output := must(r.tryPut(nameless, event("[]"), event("{}")))
	r.Expect(output.FailedEntryCount).To(BeEquivalentTo(2))
	r.Expect(output.Entries).To(HaveExactElements(HaveField("ErrorCode", new("InvalidArgument")), HaveField("ErrorCode", new("MalformedDetail")), HaveField("EventId", Not(BeNil()))))
	r.receiveOne("q")
}

func TestEB4MissingBusIsASuccess(t *testing.T) {
	r := withRule(t)
	astray := event("{}")
	astray.EventBusName = new("missing")
	r.Expect(must(r.tryPut(astray)).Entries).To(ConsistOf(HaveField("EventId", Not(BeNil()))))
	r.Expect(r.receive("q")).To(BeEmpty())
}

func TestEB5EventShape(t *testing.T) {
	r := withRule(t)
	e := event(`{"n":12345678901234567890}`)
	e.Time = new(start.Add(-time.Hour + time.Millisecond))
	id := *must(r.tryPut(e)).Entries[0].EventId
	r.Expect(r.bodies("q")).To(ConsistOf(`{"version":"0","id":"` + id + `","detail-type":"Order","source":"shop","account":"000000000000",` +
		`"time":"2030-01-02T02:00:00Z","region":"us-east-1","resources":[],"detail":{"n":12345678901234567890}}`))
}

func TestEB6EventMayReachATargetTwice(t *testing.T) {
	r := newRig(t)
	r.rule("all", everything, target(function("fn").ARN()))
	id := r.put("{}")
	inv := r.next()
	r.Expect(r.Repeat(ctx, inv, 0, start)).To(Succeed())
	r.Expect(parse(string(r.next().Payload))).To(HaveKeyWithValue("id", id))
}

func TestEB7EB9RetriesEndInTheDLQ(t *testing.T) {
	for condition, policy := range map[string]types.RetryPolicy{
		"MaximumRetryAttempts": {MaximumRetryAttempts: new(int32(2))}, "MaximumEventAgeInSeconds": {MaximumEventAgeInSeconds: new(int32(60))},
	} {
		r := withRule(t)
		limited := target(queueARN("q"))
		limited.RetryPolicy = &policy
		arn := r.rule("all", everything, limited)
		r.interrupt("q", true)
		r.put("{}")
		r.Expect(r.receive("dlq")).To(BeEmpty())
		r.wait(time.Minute)
		r.Expect(stringValues(r.receiveOne("dlq"))).To(And(
			HaveKeyWithValue("RULE_ARN", arn), HaveKeyWithValue("TARGET_ARN", queueARN("q")), HaveKeyWithValue("EXHAUSTED_RETRY_CONDITION", condition),
			HaveKey("RETRY_ATTEMPTS"), HaveKey("ERROR_CODE"), HaveKey("ERROR_MESSAGE"),
		))
	}
}

func TestEB7RetriesOutlastAnOutage(t *testing.T) {
	r := withRule(t)
	r.interrupt("q", true)
	r.put("{}")
	r.wait(time.Hour)
	r.interrupt("q", false)
	r.wait(10 * time.Minute)
	r.receiveOne("q")
	r.Expect(r.told(ledger.Hit)).To(HaveLen(1))
}

func TestEB28AnEventGoesFromBusToBusOnce(t *testing.T) {
	forward := func(bus, target string) stack.Rule {
		return stack.Rule{Resource: resource(bus + target), Bus: bus, Pattern: everything, Targets: []stack.Target{{ID: "t", Destination: to(target)}}}
	}
	r := deploy(t, stack.Stack{
		Buses:  []stack.Bus{{Resource: resource("b")}, {Resource: resource("c")}},
		Queues: []stack.Queue{{Resource: resource("fromB"), Visibility: visibility}, {Resource: resource("fromC"), Visibility: visibility}},
		Rules:  []stack.Rule{forward("default", "b"), forward("b", "c"), forward("b", "fromB"), forward("c", "fromC")},
	})
	r.put("{}")
	r.Expect(r.bodies("fromB")).To(HaveLen(1))
	r.Expect(r.bodies("fromC")).To(BeEmpty())
	r.Expect(r.told(ledger.Dropped)).To(ConsistOf("c EB-28"))

	direct := event("{}")
	direct.EventBusName = new("b")
	must(r.tryPut(direct))
	r.Expect(r.bodies("fromC")).To(HaveLen(1))
}

func TestEB25APlainTextTemplateDoesNotEscape(t *testing.T) {
	for template, delivered := range map[string]bool{`"said <v>"`: false, `{"text": "said <v>"}`: true} {
		r := withRule(t)
		quoting := target(queueARN("q"))
		quoting.InputTransformer = &types.InputTransformer{InputPathsMap: settings{"v": "$.detail.v"}, InputTemplate: &template}
		r.rule("all", everything, quoting)
		r.put(`{"v": "\"hi\""}`)
		r.Expect(len(r.bodies("q")) == 1).To(Equal(delivered), template)
		r.Expect(len(r.bodies("dlq")) == 1).To(Equal(!delivered), template)
	}
}

func TestAnArchivesRuleIsManagedAndHoldsItsBus(t *testing.T) {
	r := newRig(t)
	tag := []types.Tag{{Key: new("team"), Value: new("pay")}}
	bus := must(r.events.CreateEventBus(ctx, &eventbridge.CreateEventBusInput{Name: new("b"), Tags: tag})).EventBusArn
	r.Expect(must(r.events.ListTagsForResource(ctx, &eventbridge.ListTagsForResourceInput{ResourceARN: bus})).Tags).To(Equal(tag))
	must(r.events.CreateArchive(ctx, &eventbridge.CreateArchiveInput{ArchiveName: new("a"), EventSourceArn: bus}))
	deleteBus := func() string {
		return refusal(r.events.DeleteEventBus(ctx, &eventbridge.DeleteEventBusInput{Name: new("b")}))
	}

	r.Expect(refusal(r.events.DisableRule(ctx, &eventbridge.DisableRuleInput{EventBusName: bus, Name: new("Events-Archive-a")}))).
		To(ContainSubstring("ManagedRuleException"))
	r.Expect(deleteBus()).To(ContainSubstring("ValidationException"))
	must(r.events.DeleteArchive(ctx, &eventbridge.DeleteArchiveInput{ArchiveName: new("a")}))
	r.Expect(deleteBus()).To(Equal("no refusal"))
}

func TestEB8EB23MissingTargetsGoStraightToTheDLQ(t *testing.T) {
	for arn, code := range map[string]string{queueARN("gone"): "NO_RESOURCE", function("gone").ARN(): "NO_PERMISSIONS"} {
		r := withRule(t)
		r.rule("all", everything, target(arn))
		r.put("{}")
		letter := r.receiveOne("dlq")
		r.Expect(stringValues(letter)).To(HaveKeyWithValue("ERROR_CODE", code))
		r.Expect(r.bodies("q")).To(ConsistOf(*letter.Body))
		r.Expect(append(r.measured("FailedInvocations", "all"), r.measured("InvocationsSentToDlq", "all")...)).To(HaveLen(2))
	}
}

func TestEB10FunctionFailuresNeverReachTheRulesDLQ(t *testing.T) {
	r := withRule(t)
	r.rule("all", everything, target(function("fn").ARN()))
	r.put("{}")
	r.Expect(r.failAll()).To(HaveLen(3))
	r.reserve("fn", 0)
	r.put("{}")
	r.Expect(r.receive("dlq")).To(BeEmpty())
	r.Expect(r.told(ledger.Dropped)).To(Equal([]string{"fn ASYNC-3", "fn CONC-3"}))
}

func TestEB20EB22RulesUsePatterns(t *testing.T) {
	r := withRule(t)
	r.rule("all", `{"detail":{"n":[{"numeric":[">",1]}]}}`, target(queueARN("q")))
	r.put(`{"n":1}`)
	r.put(`{"n":2}`)
	r.Expect(r.bodies("q")).To(ConsistOf(ContainSubstring(`{"n":2}`)))
	r.Expect(r.told(ledger.Unmatched)).To(ConsistOf("default EB-20"))
	r.Expect(refusal(r.events.PutRule(ctx, &eventbridge.PutRuleInput{Name: new("bad"), EventPattern: new(`{"a":[]}`)}))).To(Equal("400 InvalidEventPatternException"))
	r.Expect(r.events.TestEventPattern(ctx, &eventbridge.TestEventPatternInput{EventPattern: new(everything), Event: new(`{"source":"shop"}`)})).To(HaveField("Result", true))
}

func TestEB24QueueWithoutAPolicy(t *testing.T) {
	bothReadings(t, "EB-24", func(t *testing.T) *rig {
		return deploy(t, stack.Stack{
			Queues: []stack.Queue{{Resource: resource("q")}, {Resource: resource("dlq"), Visibility: visibility}},
			Rules: []stack.Rule{{Resource: resource("all"), Pattern: everything, Targets: []stack.Target{
				{Destination: stack.Destination{To: "q", Denied: true}, DeadLetter: to("dlq")},
			}}},
		})
	}, func(r *rig, missing bool) {
		r.put("{}")
		r.Expect(stringValues(r.receiveOne("dlq"))["ERROR_CODE"]).To(Equal(map[bool]string{false: "NO_PERMISSIONS", true: "NO_RESOURCE"}[missing]))
	})
}

func transformed(template string) types.Target {
	t := target(queueARN("q"))
	t.InputTransformer = &types.InputTransformer{InputTemplate: &template, InputPathsMap: settings{"id": "$.detail.id", "first": "$.detail.lines[0]"}}
	return t
}

func TestEB25BadTemplateDeadLettersItsText(t *testing.T) {
	r := withRule(t)
	r.rule("all", everything, transformed(`{"id": <id>`))
	r.put(`{"id":"a"}`)
	letter := r.receiveOne("dlq")
	r.Expect([]string{*letter.Body, stringValues(letter)["ERROR_CODE"]}).To(Equal([]string{`{"id": "a"`, "INVALID_JSON"}))
}

func TestTargetsShapeTheirInput(t *testing.T) {
	constant, path := target(queueARN("q")), target(queueARN("q"))
	constant.Input, path.InputPath = new(`{"fixed":true}`), new("$.detail.lines")
	for want, shaped := range map[string]types.Target{
		`{"fixed":true}`: constant, `[{"n":1}]`: path,
		`{"id":"a","text":"order a by all","line":{"n":1}}`: transformed(`{"id":<id>,"text":"order <id> by <aws.events.rule-name>","line":<first>}`),
	} {
		r := withRule(t)
		r.rule("all", everything, shaped)
		r.put(`{"id":"a","lines":[{"n":1}]}`)
		r.Expect(r.bodies("q")).To(ConsistOf(want))
	}
}

func TestEB26DisabledRuleMissesEventsForGood(t *testing.T) {
	r := withRule(t)
	must(r.events.DisableRule(ctx, &eventbridge.DisableRuleInput{Name: new("all")}))
	r.put("{}")
	must(r.events.EnableRule(ctx, &eventbridge.EnableRuleInput{Name: new("all")}))
	id := r.put("{}")
	r.wait(time.Hour)
	r.Expect(append(r.bodies("q"), r.bodies("dlq")...)).To(ConsistOf(ContainSubstring(id)))
}
