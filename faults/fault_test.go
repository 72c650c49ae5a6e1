package faults_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/faults"
)

func TestAnAimThatWouldBeIgnoredIsRefused(t *testing.T) {
	for want, fault := range map[string]faults.Fault{
		"resend: On":                  faults.Resend("B", 0).On("POST", ""),
		"throttle-invoke: Nth":        faults.ThrottleInvoke().Nth(2),
		"zero-concurrency: Of":        faults.ZeroConcurrency().Of("B"),
		"deny-destination: OnAttempt": faults.DenyDestination().OnAttempt(2),
		"reorder: Times":              faults.Reorder().Times(1),
	} {
		NewWithT(t).Expect(fault.Validate()).To(MatchError(HavePrefix(want + " has no effect")))
	}
}

func TestAFaultDescribesItsAimAndBounds(t *testing.T) {
	for want, fault := range map[string]faults.Fault{
		"lose-reply of B on POST (call 2), attempt 3, once":    faults.LoseReply().Of("B").On("POST", "").Nth(2).OnAttempt(3),
		"throttle-invoke of B, attempt 2, 2 times":             faults.ThrottleInvoke().Of("B").OnAttempt(2).Times(2),
		"zero-concurrency in Consumer, after 1m0s, for 1h0m0s": faults.ZeroConcurrency().In("Consumer").After(time.Minute).For(time.Hour),
		"refuse, for 1m0s, 3 times":                            faults.Refuse().Times(3).For(time.Minute),
		"refuse, for 1m0s, 2 times":                            faults.Refuse().For(time.Minute).Times(2),
		"refuse, for 1m0s, once":                               faults.Refuse().Times(1).For(time.Minute),
		"refuse, for 1m0s":                                     faults.Refuse().For(time.Minute),
	} {
		g := NewWithT(t)
		g.Expect(fault.Validate()).To(Succeed())
		g.Expect(fault.String()).To(Equal(want))
	}
}
