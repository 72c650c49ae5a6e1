package embedded_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/stack"
)

var defaultBusARN = new(stack.Bus{Resource: resource(stack.DefaultBus)}.ARN())

// withArchive has no rule, so that a test's own rules see only what is replayed.
func withArchive(t *testing.T) *rig {
	r := withQueue(t, nil)
	must(r.events.CreateArchive(ctx, &eventbridge.CreateArchiveInput{ArchiveName: new("archive"), EventSourceArn: defaultBusARN}))
	return r
}

func replayOf(name string, rules ...string) *eventbridge.StartReplayInput {
	return &eventbridge.StartReplayInput{
		ReplayName: &name, EventSourceArn: new(stack.Archive{Resource: resource("archive")}.ARN()), EventStartTime: &start, EventEndTime: new(start.Add(time.Hour)),
		Destination: &types.ReplayDestination{Arn: defaultBusARN, FilterArns: rules},
	}
}

func (r *rig) replay(in *eventbridge.StartReplayInput) {
	must(r.events.StartReplay(ctx, in))
	r.wait(10 * time.Second)
}

func (r *rig) archived() int64 {
	return must(r.events.DescribeArchive(ctx, &eventbridge.DescribeArchiveInput{ArchiveName: new("archive")})).EventCount
}

func detailOnly() types.Target {
	t := target(queueARN("q"))
	t.InputPath = new("$.detail.n")
	return t
}

func TestEB11ArchivePatternAndRetention(t *testing.T) {
	r := withArchive(t)
	update := &eventbridge.UpdateArchiveInput{ArchiveName: new("archive"), EventPattern: new(`{"detail":{"n":[1]}}`)}
	must(r.events.UpdateArchive(ctx, update))
	r.put(`{"n":1}`)
	r.put(`{"n":2}`)
	r.replay(replayOf("again"))
	r.wait(1000 * time.Hour)
	r.Expect(r.archived()).To(BeEquivalentTo(1))
	update.RetentionDays = new(int32(1))
	must(r.events.UpdateArchive(ctx, update))
	r.Expect(r.archived()).To(BeZero())
}

func TestEB12EarlyReplayMayMissEvents(t *testing.T) {
	bothReadings(t, "EB-12", withArchive, func(r *rig, misses bool) {
		r.put(`{"n":1}`)
		r.rule("all", everything, detailOnly())
		r.replay(replayOf("early"))
		r.Expect(len(r.receive("q")) == 0).To(Equal(misses))
		r.wait(10 * time.Minute)
		r.Expect(r.archived()).To(BeEquivalentTo(1))
	})
}

func TestEB13ReplayErrors(t *testing.T) {
	r := withArchive(t)
	elsewhere, backwards := replayOf("a"), replayOf("a")
	elsewhere.Destination.Arn = must(r.events.CreateEventBus(ctx, &eventbridge.CreateEventBusInput{Name: new("other")})).EventBusArn
	backwards.EventEndTime = &start
	try := func(in *eventbridge.StartReplayInput) string { return refusal(r.events.StartReplay(ctx, in)) }
	r.Expect([]string{try(elsewhere), try(backwards), try(replayOf("a", "arn:aws:events:us-east-1:000000000000:rule/missing"))}).To(HaveEach(invalidForEvents))
	for i := range 10 {
		r.Expect(try(replayOf(fmt.Sprint(i)))).To(Equal(accepted))
	}
	r.Expect(try(replayOf("0"))).To(Equal("400 ResourceAlreadyExistsException"))
	r.Expect(try(replayOf("eleventh"))).To(Equal("400 LimitExceededException"))
}

func TestEB14ReplayFiresEveryRuleUnlessFiltered(t *testing.T) {
	r := withArchive(t)
	r.put(`{"n":1}`)
	chosen := r.rule("chosen", everything, detailOnly())
	r.rule("bystander", everything, detailOnly())
	r.replay(replayOf("filtered", chosen))
	r.Expect(r.receive("q")).To(HaveLen(1))
	r.replay(replayOf("unfiltered"))
	r.Expect(r.receive("q")).To(HaveLen(2))
}

func TestEB15ReplayStates(t *testing.T) {
	r := withArchive(t)
	r.put("{}")
	state := func(name string) string {
		return string(must(r.events.DescribeReplay(ctx, &eventbridge.DescribeReplayInput{ReplayName: &name})).State)
	}
	cancel := func(name string) string {
		return refusal(r.events.CancelReplay(ctx, &eventbridge.CancelReplayInput{ReplayName: &name}))
	}
	must(r.events.StartReplay(ctx, replayOf("whole")))
	must(r.events.StartReplay(ctx, replayOf("cut")))
	r.Expect(cancel("cut")).To(Equal(accepted))
	for _, want := range []string{"STARTING CANCELLING", "RUNNING CANCELLED", "COMPLETED CANCELLED"} {
		r.Expect(state("whole") + " " + state("cut")).To(Equal(want))
		r.wait(time.Second)
	}
	r.Expect(cancel("whole")).To(Equal("400 IllegalStatusException"))
	r.Expect(must(r.events.ListReplays(ctx, &eventbridge.ListReplaysInput{State: "COMPLETED"})).Replays).To(ConsistOf(HaveField("ReplayName", new("whole"))))
}

func TestEB16EB17ReplayGoesByEventTimeInAChosenOrder(t *testing.T) {
	r := withArchive(t)
	for _, minute := range []int{5, -1, 0, 60} {
		e := event(fmt.Sprintf(`{"n":%d}`, minute))
		e.Time = new(start.Add(time.Duration(minute) * time.Minute))
		must(r.tryPut(e))
	}
	r.rule("all", everything, detailOnly())
	r.replay(replayOf("window"))
	r.Expect(r.bodies("q")).To(Equal([]string{"0", "5"}))
	r.Expect(r.Replay(ctx, backend.Replay{Archive: "archive", Reverse: true})).To(Succeed())
	r.wait(10 * time.Second)
	r.Expect(r.bodies("q")).To(Equal([]string{"60", "5", "0", "-1"}))
}

func TestEB18EB19ReplayedEventsAreMarked(t *testing.T) {
	bothReadings(t, "EB-19", withArchive, func(r *rig, newID bool) {
		id := r.put(`{"n":1}`)
		r.wait(time.Minute)
		r.replay(replayOf("again", r.rule("all", everything, target(queueARN("q"))), r.rule("live", `{"replay-name":[{"exists":false}]}`, detailOnly())))
		replayed := parse(*r.receiveOne("q").Body)
		r.Expect(replayed).To(And(HaveKeyWithValue("replay-name", "again"), HaveKeyWithValue("time", "2030-01-02T03:00:00Z"), HaveKeyWithValue("detail", parse(`{"n":1}`))))
		r.Expect(replayed["id"] != id).To(Equal(newID))
	})
}
