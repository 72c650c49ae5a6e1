package embedded_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

type invokeConfig = lambda.PutFunctionEventInvokeConfigInput

func to(id string) stack.Destination { return stack.Destination{To: id} }

// withCapture deploys "fn" beside one place of each kind that its failures could go to.
func withCapture(t *testing.T, async stack.Async) *rig {
	fn := function("fn")
	fn.Async = async
	return deploy(t, stack.Stack{
		Functions: []stack.Function{fn, function("other")},
		Queues: []stack.Queue{
			{Resource: resource("dlq"), Visibility: visibility}, {Resource: resource("records"), Visibility: visibility},
			{Resource: resource("records.fifo"), FIFO: true, ContentDeduplication: true},
		},
		Topics:  []stack.Topic{{Resource: resource("topic")}},
		Buckets: []stack.Bucket{{Resource: resource("bucket")}},
	})
}

func withRecords(t *testing.T) *rig {
	return withCapture(t, stack.Async{Retries: 2, OnFailure: to("records"), OnSuccess: to("records")})
}

func (r *rig) tryInvoke(payload string) (*lambda.InvokeOutput, error) {
	return r.lambda.Invoke(ctx, &lambda.InvokeInput{FunctionName: new("fn"), InvocationType: "Event", Payload: []byte(payload)})
}

func (r *rig) invoke(payload string) (requestID string) {
	requestID, _ = middleware.GetRequestIDMetadata(must(r.tryInvoke(payload)).ResultMetadata)
	return requestID
}

func (r *rig) configure(in invokeConfig) string {
	in.FunctionName = new("fn")
	return refusal(r.lambda.PutFunctionEventInvokeConfig(ctx, &in))
}

func (r *rig) limitAge(seconds int32) {
	must(r.lambda.UpdateFunctionEventInvokeConfig(ctx, &lambda.UpdateFunctionEventInvokeConfigInput{FunctionName: new("fn"), MaximumEventAgeInSeconds: &seconds}))
}

func onFailure(arn string) invokeConfig {
	return invokeConfig{DestinationConfig: &types.DestinationConfig{OnFailure: &types.OnFailure{Destination: &arn}}}
}

func (r *rig) record() map[string]any { return parse(*r.receiveOne("records").Body) }

func ended(condition string, count float64) OmegaMatcher {
	return HaveKeyWithValue("requestContext", And(HaveKeyWithValue("condition", condition), HaveKeyWithValue("approximateInvokeCount", count)))
}

func jsonOfSize(n int) string { return `"` + strings.Repeat("x", n-2) + `"` }

func TestASYNC1EventIsQueued(t *testing.T) {
	r := newRig(t)
	r.Expect(r.tryInvoke(`{"FunctionName":"other"}`)).To(And(HaveField("StatusCode", int32(202)), HaveField("Payload", BeEmpty())))
	r.Expect(r.next()).To(And(HaveField("Function", "fn"), HaveField("Payload", MatchJSON(`{"FunctionName":"other"}`))))
	r.Expect(refusal(r.tryInvoke(jsonOfSize(1<<20 + 1)))).To(Equal("413 RequestTooLargeException"))
	r.Expect(refusal(r.tryInvoke("{"))).To(Equal("400 InvalidRequestContentException"))
}

func TestASYNC2Ranges(t *testing.T) {
	r := newRig(t)
	for _, bad := range []invokeConfig{{MaximumRetryAttempts: new(int32(3))}, {MaximumEventAgeInSeconds: new(int32(59))}, {MaximumEventAgeInSeconds: new(int32(21_601))}} {
		r.Expect(r.configure(bad)).To(Equal("400 ValidationException"))
	}
	r.Expect(r.configure(invokeConfig{MaximumRetryAttempts: new(int32(0))})).To(Equal(accepted))
	r.invoke("{}")
	r.Expect(r.failAll()).To(HaveLen(1))
}

func TestASYNC3ASYNC4MET3RetriesKeepTheRequestID(t *testing.T) {
	r := newRig(t)
	id := r.invoke("{}")
	for _, at := range []time.Duration{0, time.Minute, 3 * time.Minute} {
		inv := r.next()
		r.Expect(fmt.Sprint(inv.RequestID, r.elapsed())).To(Equal(fmt.Sprint(id, at)))
		r.fail(inv)
	}
	r.Expect(r.next()).To(BeNil())
	r.Expect(r.told(ledger.Dropped)).To(ConsistOf("fn ASYNC-3"))
	r.Expect(r.measured("AsyncEventsReceived", "fn")).To(Equal([]float64{1}))
	r.Expect(r.measured("AsyncEventAge", "fn")).To(Equal([]float64{0, 60_000, 180_000}))
}

func TestASYNC5MET2ThrottlesBackOffAndUseNoRetry(t *testing.T) {
	r := withCapture(t, stack.Async{})
	r.invoke("{}")
	var waits []float64
	inv := r.next()
	for range 11 {
		before := r.elapsed()
		must(r.Finish(ctx, inv, backend.Result{Ending: ledger.Throttled}))
		inv = r.next()
		waits = append(waits, (r.elapsed() - before).Seconds())
	}
	r.Expect(waits).To(Equal([]float64{1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}))
	r.Expect(r.measured("Throttles", "fn")).To(HaveLen(11))
}

func TestASYNC6EventMayRunAgainAfterSuccess(t *testing.T) {
	r := newRig(t)
	id := r.invoke("{}")
	inv := r.next()
	r.Expect(r.Repeat(ctx, inv, 0, start)).To(Succeed())
	r.succeed(inv, "null")
	r.Expect(r.next().RequestID).To(Equal(id))
}

func TestASYNC7ASYNC8Records(t *testing.T) {
	const shape = `{"version": "1.0", "timestamp": %q, "requestPayload": {"n": 1}, "responsePayload": %s,
		"requestContext": {"requestId": %q, "functionArn": "arn:aws:lambda:us-east-1:000000000000:function:fn:$LATEST", "condition": %q, "approximateInvokeCount": %d},
		"responseContext": {"statusCode": 200, "executedVersion": "$LATEST" %s}}`
	r := withRecords(t)
	id := r.invoke(`{"n":1}`)
	r.succeed(r.next(), `{"ok":true}`)
	m := r.receiveOne("records")
	r.Expect(*m.Body).To(MatchJSON(fmt.Sprintf(shape, "2030-01-02T03:00:00.000Z", `{"ok":true}`, id, "Success", 1, "")))
	r.remove("records", m)
	id = r.invoke(`{"n":1}`)
	r.failAll()
	r.Expect(*r.receiveOne("records").Body).To(MatchJSON(
		fmt.Sprintf(shape, "2030-01-02T03:03:00.000Z", `{"errorMessage":"boom"}`, id, "RetriesExhausted", 3, `, "functionError": "Unhandled"`)))
}

func TestASYNC9NoRetryPastTheMaximumAge(t *testing.T) {
	for age, runs := range map[int32]float64{60: 1, 90: 2} {
		r := withRecords(t)
		r.limitAge(age)
		r.invoke("{}")
		r.failAll()
		r.Expect(r.record()).To(And(ended("EventAgeExceeded", runs), HaveKey("responsePayload")))
	}
}

func TestASYNC10WhenADoomedEventEnds(t *testing.T) {
	bothReadings(t, "ASYNC-10", withRecords, func(r *rig, atOnce bool) {
		r.limitAge(60)
		r.invoke("{}")
		r.fail(r.next())
		r.Expect(len(r.receive("records")) == 1).To(Equal(atOnce))
	})
}

func TestASYNC11ASYNC12MET4DLQAndDestinationBothGetTheEvent(t *testing.T) {
	r := withCapture(t, stack.Async{DeadLetter: to("dlq"), OnFailure: to("records")})
	id := r.invoke(`{"n": 1}`)
	long := strings.Repeat("e", 1024)
	must(r.Finish(ctx, r.next(), backend.Result{Ending: ledger.Errored, Payload: []byte(`{"errorMessage":"` + long + `cut"}`)}))
	letter := r.receiveOne("dlq")
	r.Expect(*letter.Body).To(Equal(`{"n": 1}`))
	r.Expect(stringValues(letter)).To(Equal(settings{"RequestID": id, "ErrorCode": "200", "ErrorMessage": long}))
	r.Expect(*letter.MessageAttributes["ErrorCode"].DataType).To(Equal("Number"))
	r.Expect(r.record()["requestContext"]).To(HaveKeyWithValue("requestId", id))
	r.Expect(r.measured("AsyncEventsDropped", "fn")).To(Equal([]float64{1}))
}

func TestASYNC13ASYNC14KindsOfDestination(t *testing.T) {
	for _, place := range []string{"records", "topic", "bucket", stack.DefaultBus} {
		r := withCapture(t, stack.Async{OnFailure: to(place)})
		r.invoke(`{"n":1}`)
		r.failAll()
		held := must(r.Inventory(ctx))
		r.Expect(held).To(ConsistOf(And(HaveField("Place", place), HaveField("Quarantined", true))))
		must(r.Redrive(ctx, held))
		r.Expect(r.next().Payload).To(MatchJSON(`{"n":1}`))
	}
	r := withCapture(t, stack.Async{OnFailure: to("other"), DeadLetter: to("records.fifo")})
	r.invoke("{}")
	r.fail(r.next())
	r.Expect(r.next().Function).To(Equal("other"))
	r.Expect(r.told(ledger.CaptureFailed)).To(ConsistOf("records.fifo ASYNC-14"))
}

func TestASYNC15MET5RefusedCaptureLosesTheEvent(t *testing.T) {
	r := withCapture(t, stack.Async{DeadLetter: to("dlq"), OnFailure: to("records")})
	r.Expect(r.Deny(ctx, "fn", true)).To(Succeed())
	r.invoke("{}")
	r.failAll()
	r.Expect(r.Deny(ctx, "fn", false)).To(Succeed())
	r.Expect(r.next()).To(BeNil())
	r.Expect(r.Inventory(ctx)).To(BeEmpty())
	r.Expect(r.heard).To(HaveEach(And(HaveField("Kind", ledger.CaptureFailed), HaveField("Fault", backend.InjectedDenial))))
	r.Expect(append(r.measured("DeadLetterErrors", "fn"), r.measured("DestinationDeliveryFailures", "fn")...)).To(Equal([]float64{1, 1}))
}

func TestASYNC16ASYNC18DestinationsThatAreRefused(t *testing.T) {
	r := withCapture(t, stack.Async{DeadLetter: stack.Destination{To: "dlq", Denied: true}, OnFailure: to("records")})
	for _, arn := range []string{queueARN("dlq"), function("fn").ARN(), function("missing").ARN()} {
		r.Expect(r.configure(onFailure(arn))).To(Equal(invalidForLambda), arn)
	}
	config := must(r.lambda.GetFunctionEventInvokeConfig(ctx, &lambda.GetFunctionEventInvokeConfigInput{FunctionName: new("fn")}))
	r.Expect(*config.DestinationConfig.OnFailure.Destination).To(Equal(queueARN("records")))
}

func TestASYNC17RecordTooLargeForATopic(t *testing.T) {
	bothReadings(t, "ASYNC-17", func(t *testing.T) *rig { return withCapture(t, stack.Async{OnFailure: to("topic")}) }, func(r *rig, cut bool) {
		r.subscribe("records", settings{"RawMessageDelivery": "true"})
		r.invoke(jsonOfSize(256 << 10))
		r.failAll()
		if cut {
			r.Expect(r.record()).To(And(ended("RetriesExhausted", 1), Not(HaveKey("requestPayload"))))
		}
		r.Expect(r.told(ledger.CaptureFailed)).To(ConsistOf(HavePrefix("topic ASYNC-1")))
		r.Expect(r.Inventory(ctx)).To(BeEmpty(), "a record without its payload cannot be redriven")
	})
}

func TestASYNC19RecordOnABus(t *testing.T) {
	r := withCapture(t, stack.Async{OnFailure: to(stack.DefaultBus)})
	r.rule("failures", `{"source":["lambda"]}`, target(queueARN("records")))
	r.invoke("{}")
	r.failAll()
	r.Expect(r.record()).To(And(HaveKeyWithValue("detail-type", "Lambda Function Invocation Result - Failure"), HaveKeyWithValue("detail", ended("RetriesExhausted", 1))))
}

func TestASYNC20EventThrottledPastItsAgeNeverRuns(t *testing.T) {
	r := withRecords(t)
	r.limitAge(60)
	r.reserve("fn", 1)
	r.invoke(`"wins"`)
	r.invoke(`"waits"`)
	r.Expect(bodiesOf(r.startAll(70 * time.Second)...)).To(ConsistOf(`"wins"`))
	r.Expect(r.record()).To(And(ended("EventAgeExceeded", 0), HaveKeyWithValue("requestPayload", "waits")))
}

func TestASYNC21PutReplacesTheWholeConfiguration(t *testing.T) {
	r := withRecords(t)
	r.configure(invokeConfig{MaximumRetryAttempts: new(int32(1))})
	r.invoke("{}")
	r.Expect(r.failAll()).To(HaveLen(2))
	r.Expect(r.told(ledger.Dropped)).To(HaveLen(1))
	must(r.lambda.DeleteFunctionEventInvokeConfig(ctx, &lambda.DeleteFunctionEventInvokeConfigInput{FunctionName: new("fn")}))
	r.Expect(refusal(r.lambda.GetFunctionEventInvokeConfig(ctx, &lambda.GetFunctionEventInvokeConfigInput{FunctionName: new("fn")}))).To(Equal("404 ResourceNotFoundException"))
}

func TestCONC1ReservationCapsAndComesOutOfTheAccount(t *testing.T) {
	r := newRig(t)
	r.reserve("fn", 2)
	r.Expect(refusal(r.lambda.PutFunctionConcurrency(ctx, &lambda.PutFunctionConcurrencyInput{FunctionName: new("other"), ReservedConcurrentExecutions: new(int32(899))}))).To(Equal(invalidForLambda))
	r.flood("fn", 200)
	r.Expect(r.startAll(0)).To(HaveLen(2))
	r.reserve("other", 898)
	must(r.lambda.DeleteFunctionConcurrency(ctx, &lambda.DeleteFunctionConcurrencyInput{FunctionName: new("fn")}))
	r.Expect(r.startAll(time.Second)).To(HaveLen(100))
}

func TestCONC2SynchronousInvokeOverTheCap(t *testing.T) {
	r := newRig(t)
	r.reserve("fn", 0)
	output, err := r.lambda.Invoke(ctx, &lambda.InvokeInput{FunctionName: new("fn")})
	r.Expect(refusal(output, err)).To(Equal("429 TooManyRequestsException"))
	throttle, _ := errors.AsType[*types.TooManyRequestsException](err)
	r.Expect(throttle.Reason).To(Equal(types.ThrottleReasonReservedFunctionConcurrentInvocationLimitExceeded))
}

func TestCONC3CONC4ZeroConcurrencyEndsEventsAtOnce(t *testing.T) {
	r := withRecords(t)
	r.reserve("fn", 0)
	r.invoke("{}")
	r.reserve("fn", 1)
	r.Expect(r.next()).To(BeNil())
	r.Expect(r.record()).To(And(ended("ZeroReservedConcurrency", 0), Not(HaveKey("responseContext")), Not(HaveKey("responsePayload"))))
}

func TestCONC5EventsQueuedBeforeZeroConcurrency(t *testing.T) {
	bothReadings(t, "CONC-5", withRecords, func(r *rig, end bool) {
		r.invoke("{}")
		r.reserve("fn", 0)
		r.Expect(r.nextWithin(time.Minute)).To(BeNil())
		r.reserve("fn", 1)
		r.Expect(r.next() == nil).To(Equal(end))
	})
}
