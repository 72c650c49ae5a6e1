package drill

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/drill/builtin"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/ledger"
)

func TestEachBuiltInDrillCloses(t *testing.T) {
	shows := map[string]func(*WithT, *incident.Report){
		"poison-snowball": func(g *WithT, r *incident.Report) {
			g.Expect(r.Ledger.Quarantined).To(Equal(30))
			g.Expect(r.Readings).To(ContainElement(Satisfy(func(s incident.Reading) bool { return s.Sent > 0 && s.Invocations > 2*s.Sent })))
		},
		"blocked-fifo-group": func(g *WithT, r *incident.Report) {
			// At 0:25 the first account has sent 34 items since the poison, and the second has not waited.
			g.Expect(r.Readings[24].Backlog).To(BeNumerically("~", 34, 1))
			g.Expect(r.Ledger.Repeated).To(Equal(1))
		},
		"blocked-shard": func(g *WithT, r *incident.Report) {
			g.Expect(r.Readings[24].Backlog).To(BeNumerically("~", 45, 1), "every account waits")
			g.Expect(r.Readings[29]).To(And(HaveField("Backlog", BeNumerically("<=", 1)), HaveField("DeadLetters", 1)))
			g.Expect(timeline(r)).To(And(ContainElement(HaveSuffix("payments-shard-behind fired")), Not(ContainElement(ContainSubstring("book-errors")))))
		},
		"zero-concurrency": func(g *WithT, r *incident.Report) {
			g.Expect(r.Readings[29].Invocations).To(BeZero())
			g.Expect(r.Readings[43].DeadLetters).To(Equal(54), "restoring concurrency brings nothing back (CONC-3)")
			g.Expect(r.Findings).To(ConsistOf(
				And(HaveField("Summary", ContainSubstring("retries ran out")), HaveField("Items", HaveLen(4))),
				And(HaveField("Summary", ContainSubstring("without ever being tried")), HaveField("Items", HaveLen(50)))))
			g.Expect(timeline(r)).To(ContainElement("0:12:00 book-errors fired"))
			g.Expect([]float64{*r.BeganSeconds, *r.DetectSeconds, *r.RecoverSeconds}).To(Equal([]float64{10 * 60, 2 * 60, 36 * 60}))
		},
		"denied-destination": func(g *WithT, r *incident.Report) {
			g.Expect(r.CaptureFailures).To(ConsistOf(And(HaveField("Destination", "BookFailures"), HaveField("Items", HaveLen(r.Readings[45].Lost)))))
			g.Expect(r.Readings).To(HaveEach(HaveField("DeadLetters", 0)))
		},
		"degraded-database": func(g *WithT, r *incident.Report) {
			g.Expect(r.Readings[15].DeadLetters).To(And(BeNumerically(">", 0), Equal(r.Readings[35].DeadLetters)), "the cap ends the failures")
			g.Expect(r.Readings[24].Backlog).To(BeNumerically(">", 100))
		},
	}
	NewWithT(t).Expect(builtin.Names()).To(HaveLen(len(shows)))
	for _, name := range builtin.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, r := NewWithT(t), play(t, edited(t, name))
			g.Expect(r.Reasons).To(BeEmpty())
			g.Expect(r.Verdict).To(Equal(ledger.Pass))
			g.Expect(r.Name).To(Equal(name))
			g.Expect(r.Reconciled).To(BeTrue())
			g.Expect(r.Open).To(BeEmpty())
			g.Expect(r.Ledger.Amounts.Completed).To(Equal(r.Ledger.Amounts.Expected))
			shows[name](g, r)
		})
	}
}

func TestAWrongRecoveryFailsEachBuiltInDrill(t *testing.T) {
	const attach = "setDeadLetter: {queue: Payments, to: DeadPayments, maxReceiveCount: "
	for _, wrong := range []struct{ name, drill, right, wrong, reason string }{
		{"purging the poison", "poison-snowball", "onAlarm: Failing\n    after: 10m\n    by: on-call\n    " + attach + "5}", "at: 45m\n    purge: Payments", "30 items lost"},
		{"purging the blocked queue", "blocked-fifo-group", attach + "3}", "purge: Payments", `3\d items worth \d+ lost`},
		{"a move task before the fix", "blocked-fifo-group", "at: 55m", "at: 30m", "1 item worth 1280 quarantined in DeadPayments"},
		{"a retry limit with no destination", "blocked-shard", ", onFailure: FailedBatches", "", "1 item worth 1280 lost"},
		{"purging the pointer", "blocked-shard", "redrive: FailedBatches", "purge: FailedBatches", "1 item worth 1280 lost"},
		{"restoring concurrency without a redrive", "zero-concurrency", "redrive: BookFailures", "note: all clear", `54 items worth \d+ quarantined in BookFailures`},
		{"replaying to every rule", "denied-destination", ", rules: [ToBook]", "", "duplicate, in 60 items: .*mail.example.com"},
		{"replaying too short a window", "denied-destination", "from: 5m", "from: 14m", `8 items worth \d+ lost`},
		{"more concurrency", "degraded-database", "maxConcurrency: 2}", "maxConcurrency: 50}", "stop condition was met: .*dead letters"},
	} {
		t.Run(wrong.name, func(t *testing.T) {
			t.Parallel()
			g, r := NewWithT(t), play(t, edited(t, wrong.drill, wrong.right, wrong.wrong))
			g.Expect(r.Reasons).To(ContainElement(MatchRegexp(wrong.reason)))
			g.Expect(r.Verdict).To(Equal(ledger.Fail))
		})
	}
}
