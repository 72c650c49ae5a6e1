package suites_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/aftermath/aftermath"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/spy"
	"github.com/aftermath/aftermath/ledger"
)

// findings lists an outcome's findings as "error duplicate A B", so that a spec can rule out any other.
// Those that differ only in their effect are listed once.
func findings(outcome *Outcome) []string {
	var all []string
	for _, f := range outcome.Findings {
		all = append(all, strings.TrimSpace(fmt.Sprintf("%s %s %s", f.Severity, f.Kind, strings.Join(f.Items, " "))))
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// finding returns the first finding of a kind.
func finding(outcome *Outcome, kind ledger.Kind) ledger.Finding {
	GinkgoHelper()
	Expect(outcome).To(HaveFinding(kind))
	var found []ledger.Finding
	Expect(outcome.Findings).To(ContainElement(HaveField("Kind", kind), &found))
	return found[0]
}

// balance adds up all the accounts.
func balance(outcome *Outcome) (sum int) {
	GinkgoHelper()
	for _, row := range outcome.Rows("Accounts") {
		var account struct{ Balance int }
		Expect(json.Unmarshal(row, &account)).To(Succeed())
		sum += account.Balance
	}
	return sum
}

// outcomes says what became of an item's calls with one operation, going by each call's first entry.
func outcomes(outcome *Outcome, item, operation string) []ledger.Outcome {
	GinkgoHelper()
	var all []ledger.Outcome
	for _, call := range outcome.Calls(item, operation) {
		all = append(all, call.Entries[0].Outcome)
	}
	return all
}

// about allows for the few milliseconds that each call takes.
func about(d time.Duration) OmegaMatcher { return BeNumerically("~", d, time.Second) }

// comeAfter matches attempts that began that many seconds after their item was sent.
func comeAfter(seconds ...int) OmegaMatcher {
	var attempts []any
	for _, s := range seconds {
		attempts = append(attempts, HaveField("Age", about(time.Duration(s)*time.Second)))
	}
	return HaveExactElements(attempts...)
}

// capturedAfter returns when each copy reached a DLQ or destination, from the start of the run.
func capturedAfter(outcome *Outcome) []time.Duration {
	var times []time.Duration
	for _, event := range outcome.Events(ledger.Captured) {
		times = append(times, event.At.Sub(outcome.Journal.Start))
	}
	return times
}

// failureOf returns the message with which these steps would fail a spec.
func failureOf(steps func(context.Context)) string {
	return spy.Run(func(t *spy.T) { steps(ForTest(t)) }).Failure
}

const transaction = "dynamodb:TransactWriteItems"

// The catalogue also tests fine points of AWS's own behaviour, which a backend may get wrong.
const (
	responseShapes            = Capability(backend.ResponseShapes)
	zeroConcurrencyDeadLetter = Capability(backend.ZeroConcurrencyDeadLetter)
	notifications             = Capability(backend.Notifications)
	deadLetterRequestID       = Capability(backend.DeadLetterRequestID)
)
