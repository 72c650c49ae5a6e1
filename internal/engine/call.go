package engine

import (
	"context"
	"regexp"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
)

// maxSkew allows for a signature's whole seconds.
const maxSkew = 5 * time.Second

// firstTry reads the header in which AWS's SDKs count their tries of one call.
var firstTry = regexp.MustCompile(`\battempt=1\b`)

// hold keeps a call until its turn.
func (iv *invoker) hold(ctx context.Context, inv *invocation, request *tap.Request) error {
	inv.silence = 0
	call := iv.decode(inv.worker, request)
	inv.attribution.Assign(&call.Call, firstTry.MatchString(request.Header.Get("Amz-Sdk-Request")))
	call.CheckRole(inv.function.Role)
	call.Skewed = inv.worker.isSkewed(call.SignedAt, iv.Now())

	iv.pause(inv, iv.Now().Add(iv.callCost), func(ctx context.Context) error { return iv.release(ctx, inv, request, call) })
	inv.inCall = inv.due.Before(inv.deadline)
	return iv.beginOverlap(ctx, inv, call)
}

// isSkewed is true when a process shows that it is not on the run's clock. A call may have been signed at any time
// in the process's life, since it can be left over from before a freeze.
func (w *worker) isSkewed(signed, now time.Time) bool {
	if w.ownClock || signed.IsZero() {
		return w.ownClock
	}
	return signed.After(now.Add(maxSkew)) || signed.Before(w.started.Add(-maxSkew))
}

// release lets the faults decide on a call whose turn has come.
func (iv *invoker) release(ctx context.Context, inv *invocation, request *tap.Request, call *tap.Call) error {
	v := iv.injector.ruleOn(inv, call)
	if v.delay == 0 {
		return iv.answer(ctx, inv, request, call, v)
	}
	until := iv.Now().Add(v.delay)
	for _, f := range v.delayedBy {
		f.busyUntil = append(f.busyUntil, until)
	}
	iv.pause(inv, until, func(ctx context.Context) error { return iv.answer(ctx, inv, request, call, v) })
	return nil
}

var failures = map[faults.Answer]tap.Failure{
	faults.Refused: tap.Refusal, faults.Unavailable: tap.Unavailable, faults.Throttled: tap.Throttling,
}

func (iv *invoker) answer(ctx context.Context, inv *invocation, request *tap.Request, call *tap.Call, v ruling) error {
	var response tap.Response
	switch failure, fails := failures[v.answer]; {
	case v.answer == faults.EntryFailed || v.answer == faults.Refused && call.FailsSingly() && len(v.entries) < len(call.Entries):
		response = call.Apply(tap.Options{FailEntries: v.entries})
	case fails:
		response = call.Fail(failure)
	case v.answer == faults.KilledBefore:
		call.Fail(tap.Unavailable)
	default:
		response = call.Apply(tap.Options{Stale: v.answer == faults.Stale, Conflict: v.answer == faults.Conflicted})
	}
	unanswered := v.answer == faults.KilledBefore || v.answer == faults.KilledAfter || v.answer == faults.Hung ||
		v.answer == faults.ReplyLost && !call.IsAWS()
	if unanswered {
		call.Status, call.Error = 0, ""
	} else if v.answer == faults.ReplyLost {
		response = call.Fail(tap.Unavailable) // DDB-3
	}
	if v.answer == faults.Conflicted {
		for i := range call.Entries {
			call.Entries[i].Outcome = ledger.Faulted
		}
	}
	inv.attribution.Answered(&call.Call, v.answer != faults.Refused)
	iv.recordCall(inv, call)
	iv.recordHits(inv, call, v)

	switch v.answer {
	case faults.KilledBefore, faults.KilledAfter:
		return iv.crash(ctx, inv)
	case faults.Hung:
		iv.pause(inv, inv.deadline, nil)
		return nil
	}
	inv.worker.process.SetTime(iv.Now())
	if unanswered {
		request.Drop()
	} else {
		request.Answer(response)
	}
	return iv.await(ctx, inv)
}
