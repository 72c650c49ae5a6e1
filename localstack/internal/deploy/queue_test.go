package deploy_test

import (
	"crypto/md5"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

func TestPoisonIsQuarantinedAndRedriven(t *testing.T) { // ESM-10, SQS-12, SQS-25
	onBoth(t, queueStack(false), func(r *story) {
		r.send("Jobs", "a", "b", "c", "d")
		r.drain(reporting("b d"))
		r.redrive()
		r.drain(succeed)
		r.inventory()
	},
		"0s Fn gets a#1 b#1 c#1 d#1", "0s returns b d",
		"2m5s Fn gets b#2 d#2", "2m5s returns b d",
		"4m10s captured b at Dead Fn", "4m10s captured d at Dead Fn",
		"4m10s quarantined b in Dead for Fn", "4m10s quarantined d in Dead for Fn",
		"4m10s redriven b at Dead Fn", "4m10s redriven d at Dead Fn",
		"4m10s Fn gets b#1 d#1")
}

func TestNamedFailuresAreDeletedWithoutPartialResponses(t *testing.T) { // ESM-9
	s := queueStack(false)
	s.Mappings[0].PartialResponses = false
	onBoth(t, s, func(r *story) {
		r.send("Jobs", "a", "b")
		r.drain(reporting("b"))
		r.inventory()
	}, "0s Fn gets a#1 b#1")
}

func TestFIFOFailuresReturnTogetherAndInOrder(t *testing.T) { // ESM-8, ESM-16, FIFO-8
	onBoth(t, queueStack(true), func(r *story) {
		r.send("Jobs", "a1", "a2", "a3", "a4")
		r.handle(r.next(), reporting("a2 a3 a4"))
		r.send("Jobs", "a5")
		r.inventory()
		r.handle(r.next(), reporting("a3 a4 a5"))
		r.drain(succeed)
		r.redrive()
		r.drain(succeed)
	},
		"0s Fn gets a1#1 a2#1 a3#1 a4#1", "0s returns a2 a3 a4",
		"0s pending a2 in Jobs for Fn", "0s pending a3 in Jobs for Fn", "0s pending a4 in Jobs for Fn", "0s pending a5 in Jobs for Fn",
		"2m5s Fn gets a2#2 a3#2 a4#2 a5#1", "2m5s returns a3 a4 a5",
		"4m10s captured a3 at Dead Fn", "4m10s captured a4 at Dead Fn", "4m10s Fn gets a5#2",
		"4m10s quarantined a3 in Dead for Fn", "4m10s quarantined a4 in Dead for Fn",
		"4m10s redriven a3 at Dead Fn", "4m10s redriven a4 at Dead Fn", "4m10s Fn gets a3#1 a4#1")
}

func TestOneGroupsFailureCostsAnotherNoReceive(t *testing.T) {
	r := deployOn(t, localStack(t), queueStack(true))
	r.send("Jobs", "a1", "b1", "a2")
	r.handle(r.next(), throw)
	r.handle(r.next(), succeed)
	if want := "0s Fn gets b1#1"; r.lines[2] != want {
		t.Errorf("got %q, want %q third", r.lines, want)
	}
}

func TestWaitsPassOnTheVirtualClock(t *testing.T) { // ESM-6, SQS-1
	s := queueStack(false)
	s.Queues[0].Delay, s.Mappings[0].Window, s.Mappings[0].BatchSize = 7*time.Second, 40*time.Second, 2
	onBoth(t, s, func(r *story) {
		r.send("Jobs", "a", "b", "c")
		r.handle(r.next(), succeed)
		early, err := r.Next(r.t.Context(), start.Add(46*time.Second))
		r.must(err)
		r.say("early: %t", early != nil)
		r.drain(succeed)
	}, "7s Fn gets a#1 b#1", "7s early: false", "47s Fn gets c#1")
}

func TestRepeatDeliversAgainUnderTheSameID(t *testing.T) { // SQS-8
	for _, fifo := range []bool{false, true} {
		s := queueStack(fifo)
		s.Queues[0].MaxReceiveCount = 5
		onBoth(t, s, func(r *story) {
			r.send("Jobs", "a1", "a2")
			first := r.next()
			r.must(r.Repeat(r.t.Context(), first, 0, start))
			r.must(r.Repeat(r.t.Context(), first, 1, start.Add(15*time.Minute)))
			r.handle(first, succeed)
			again := r.next()
			r.say("same id: %t", again.Messages[0].ID == first.Messages[0].ID)
			r.handle(again, succeed)
			r.inventory()
			r.handle(r.next(), throw)
			r.drain(succeed)
		}, "0s Fn gets a1#1 a2#1", "0s same id: true", "0s Fn gets a1#2", "0s pending a2 in Jobs for Fn",
			"15m0s Fn gets a2#2", "15m0s returns a2", "17m5s Fn gets a2#3")
	}
}

func TestADuplicateOverlapsItsOriginal(t *testing.T) { // SQS-8
	s := queueStack(false)
	s.Queues[0].MaxReceiveCount, s.Mappings[0].Window = 5, 10*time.Second
	onBoth(t, s, func(r *story) {
		r.send("Jobs", "a", "b")
		first := r.next()
		r.must(r.Repeat(r.t.Context(), first, 1, r.clock.Now()))
		second := r.now()
		r.say("same id: %t", second.Messages[0].ID == first.Messages[1].ID)
		r.handle(second, succeed)
		r.handle(first, reporting("b"))
		r.drain(succeed)
		r.inventory()
	}, "10s same id: true", "10s Fn gets b#2", "10s Fn gets a#1 b#1", "10s returns b", "2m25s Fn gets b#2")
}

func TestOverlapStaysWithinTheLimits(t *testing.T) { // ESM-23, FIFO-8
	capped, reserved, fifo := queueStack(false), queueStack(false), queueStack(true)
	capped.Mappings[0].MaxConcurrency, reserved.Functions[0].ReservedConcurrency = 2, new(2)
	for _, s := range []stack.Stack{capped, reserved, fifo} {
		s.Mappings[0].BatchSize = 1
		onBoth(t, s, func(r *story) {
			r.send("Jobs", "a1", "b1", "a2")
			a, b := r.now(), r.now()
			r.say("a third: %t", r.now() != nil)
			r.handle(b, succeed)
			r.handle(a, succeed)
			r.say("then: %s", r.name(r.next().Messages[0]))
			r.lines[3] = r.lines[3][strings.Index(r.lines[3], "then"):] // Lambda's pace after a throttle is open (ESM-21).
		}, "0s a third: false", "0s Fn gets b1#1", "0s Fn gets a1#1", "then: a2")
	}
}

func TestDocumentedResponsesAreReadAlike(t *testing.T) { // ESM-11, ESM-12
	all := []string{"0s Fn gets a#1 b#1", "0s returns a b"}
	for response, want := range map[string][]string{
		`null`: all[:1], `{}`: all[:1], `{"batchItemFailures":[]}`: all[:1], `{"batchItemFailures":null}`: all[:1],
		`{"batchItemFailures":[{"itemIdentifier":""}]}`:        all,
		`{"batchItemFailures":[{"itemIdentifier":null}]}`:      all,
		`{"batchItemFailures":[{"itemIdentifier":"unknown"}]}`: all,
		`{"batchItemFailures":[{"id":"x"}]}`:                   all,
	} {
		onBoth(t, queueStack(false), func(r *story) {
			r.send("Jobs", "a", "b")
			r.handle(r.next(), func(*backend.Invocation, []string) backend.Result {
				return backend.Result{Ending: ledger.Succeeded, Payload: []byte(response)}
			})
		}, want...)
	}
}

func TestFiltersAndRetentionAreReported(t *testing.T) { // ESM-18, SQS-16
	s := queueStack(false)
	s.Mappings[0].Filters = []string{`{"body":{"id":["w-a"]}}`}
	s.Queues[1].Retention = time.Hour
	onBoth(t, s, func(r *story) {
		r.send("Jobs", "a", "b")
		r.drain(succeed)
		r.send("Dead", "c")
		r.drain(succeed)
		r.inventory()
		_, err := r.Next(r.t.Context(), start.Add(2*time.Hour))
		r.must(err)
		r.lines[len(r.lines)-1] = r.lines[len(r.lines)-1][:len("1h0m0")] + " " + strconv.Itoa(len(r.inventory()))
	}, "0s unmatched b at Jobs Fn", "0s Fn gets a#1", "0s quarantined c in Dead for Fn", "1h0m0 0")
}

func TestQueueAtZeroConcurrencyDeadLettersUnrun(t *testing.T) { // CONC-5, ESM-22
	s := queueStack(false)
	s.Functions[0].ReservedConcurrency = new(0)
	onBoth(t, s, func(r *story) {
		r.send("Jobs", "a")
		r.drain(succeed)
		r.say("%s was throttled", r.throttled)
	}, "4m10s captured a at Dead Fn", "4m10s Fn was throttled")
}

func TestBatchesCanBeCapped(t *testing.T) {
	onBoth(t, queueStack(false), func(r *story) {
		r.must(r.Choose(backend.Choices{MaxBatch: 2}))
		r.send("Jobs", "a", "b", "c")
		r.drain(succeed)
	}, "0s Fn gets a#1 b#1", "0s Fn gets c#1")
}

func TestHandlersSeeTheStacksNamesAndTheRunsTime(t *testing.T) { // ESM-1, ESM-2
	s := queueStack(false)
	const body = `{"id":"w-a",  "amount":1.10, "note":"é<", "account":"000000000000"}`
	onBoth(t, s, func(r *story) {
		client := sqsClient(r)
		url, err := client.GetQueueUrl(r.t.Context(), &sqs.GetQueueUrlInput{QueueName: aws.String("jobs")})
		r.must(err)
		r.say("%s", *url.QueueUrl)
		r.clock.AdvanceTo(start.Add(time.Second))
		_, err = client.SendMessage(r.t.Context(), &sqs.SendMessageInput{QueueUrl: url.QueueUrl, MessageBody: aws.String(body)})
		r.must(err)
		r.clock.AdvanceTo(start.Add(3 * time.Second))

		var event events.SQSEvent
		r.must(json.Unmarshal(r.next().Payload, &event))
		record := event.Records[0]
		r.say("%s intact: %t", record.EventSourceARN, record.Body == body && record.Md5OfBody == fmt.Sprintf("%x", md5.Sum([]byte(body))))
		for _, name := range []string{"SentTimestamp", "ApproximateFirstReceiveTimestamp"} {
			millis, _ := strconv.ParseInt(record.Attributes[name], 10, 64)
			r.say("%s %s", name, time.UnixMilli(millis).Sub(start))
		}
		_, err = client.DeleteMessage(r.t.Context(), &sqs.DeleteMessageInput{QueueUrl: url.QueueUrl, ReceiptHandle: &record.ReceiptHandle})
		r.must(err)
		r.inventory()
	}, "0s "+s.Queues[0].URL(), "3s "+s.Queues[0].ARN()+" intact: true", "3s SentTimestamp 1s", "3s ApproximateFirstReceiveTimestamp 3s")
}
