package host

import (
	"context"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestTheHandlersClockIsTheRuns(t *testing.T) {
	eachLanguage(t, func(t *testing.T, _ string, program *Program) {
		g, r := NewWithT(t), start(t, program)
		for _, skip := range []time.Duration{0, 125 * time.Second, 400 * 24 * time.Hour} {
			r.now = r.now.Add(skip)
			readings := result[[]int64](r, "time", "")
			g.Expect(readings[:2]).To(HaveEach(r.now.UnixMilli()))
			g.Expect(readings[2]).To(BeNumerically("~", (15 * time.Minute).Milliseconds(), 1))
		}
		latest := r.now
		r.now = epoch
		g.Expect(result[[]int64](r, "time", "")[0]).To(Equal(latest.UnixMilli()), "it never goes backwards")
	})
}

func TestRealTimeKeepsTheMachinesClock(t *testing.T) {
	eachLanguage(t, func(t *testing.T, _ string, program *Program) {
		before := time.Now().UnixMilli()
		r := &rig{t: t, now: epoch, Process: must(program.Start(context.Background(), Launch{Now: epoch, RealTime: true}))}
		defer r.Kill()
		NewWithT(t).Expect(result[[]int64](r, "time", "")[:2]).To(HaveEach(And(BeNumerically(">=", before), BeNumerically("<=", time.Now().Add(patience).UnixMilli()))))
	})
}

func TestASleepPassesInTheRunsTime(t *testing.T) {
	eachLanguage(t, func(t *testing.T, language string, program *Program) {
		ways := []string{"sleep", "async sleep"}
		if language == "go" {
			ways = ways[:1]
		}
		for _, way := range ways {
			g, r := NewWithT(t), start(t, program)
			g.Expect(result[float64](r, way, "")).To(BeNumerically(">=", 60), "the monotonic clock follows")
			g.Expect(r.sleeps).To(ConsistOf(BeNumerically("~", time.Minute, time.Second)))
		}
	})
}

func TestSDKBackOffPassesInTheRunsTime(t *testing.T) { // SDK-1, SDK-3, SDK-5
	eachLanguage(t, func(t *testing.T, _ string, program *Program) {
		g, r := NewWithT(t), start(t, program)
		r.status = http.StatusServiceUnavailable
		g.Expect(r.run("sdk", newDecoy(t).url("http://127.0.0.1")).Kind).To(Equal(Failed))
		g.Expect(len(r.seen)).To(BeNumerically(">=", 3))
		// The JS SDK's jitter can come to no delay at all.
		g.Expect(len(r.sleeps)).To(BeNumerically("~", len(r.seen)-1, 1))
		g.Expect(r.seen[0].Header.Get("X-Amz-Date")).To(Equal("20310506T070809Z"))
	})
}

func TestTimeoutsAndTickersDoNotMoveTheClock(t *testing.T) {
	eachLanguage(t, func(t *testing.T, _ string, program *Program) {
		g, r := NewWithT(t), start(t, program)
		g.Expect(result[string](r, "ticker", newDecoy(t).url("https://localhost"))).To(Equal("{}"))
		g.Expect(r.sleeps).To(BeEmpty())
	})
}

func TestAGoContextEndsASleepAtItsDeadline(t *testing.T) {
	g, r := NewWithT(t), start(t, prepare(t, warm, twins["go"]))
	g.Expect(result[string](r, "expire", "")).To(Equal(context.DeadlineExceeded.Error()))
	g.Expect(r.sleeps[0]).To(Equal(20 * time.Second))
}

func TestThawRunsWorkThatWasNotAwaited(t *testing.T) { // RT-11
	g, r := NewWithT(t), start(t, prepare(t, warm, twins["node"]))
	result[any](r, "leave behind", newDecoy(t).url("http://127.0.0.1"))
	g.Expect(r.calls).NotTo(Receive())
	r.Thaw()
	g.Eventually(r.calls, patience).Should(Receive())
}
