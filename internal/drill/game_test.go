package drill

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	async, queued, bused = "zero-concurrency", "degraded-database", "denied-destination"

	outage    = "faults: [{at: 2m, kind: outage, resource: Ledger, for: 6m}]\n"
	endless   = "faults: [{at: 2m, kind: outage, resource: Ledger}]\n"
	recovered = outage + "recovery: [{at: 12m, redrive: BookFailures}]\n"
)

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name, app, body string
		verdict         ledger.Verdict
		ending          incident.Ending
		reason          string
	}{
		{"recovered", async, recovered + "close: {detectWithin: 2m, recoverWithin: 11m, repeated: 6}", ledger.Pass, incident.Closed, ""},
		{"detected late", async, recovered + "close: {detectWithin: 1m}", ledger.Fail, incident.Closed, "the first alarm took 2m, over the target of 1m"},
		{"recovered late", async, recovered + "close: {recoverWithin: 10m}", ledger.Fail, incident.Closed, "recovery took 11m"},
		{"too many repeats", async, recovered + "close: {repeated: 5}", ledger.Fail, incident.Overdue, "6 items delivered more than once"},
		{"never detected", async, "faults: [{kind: slow, delay: 1s, for: 5m}]\nclose: {detectWithin: 5m}", ledger.Fail, incident.Closed, "no alarm fired"},
		{"quarantine allowed", async, outage + "close: {quarantined: 3}", ledger.Pass, incident.Closed, ""},
		{"quarantine over its allowance", async, outage + "close: {quarantined: 2}", ledger.Fail, incident.Overdue, "3 items worth"},
		{"a fix and a redrive", async, endless + "recovery: [{at: 20m, endFaults: true}, {redrive: BookFailures}]", ledger.Pass, incident.Closed, ""},
		{"a fault left in force", async, "faults: [{kind: slow, delay: 1s}]", ledger.Fail, incident.Overdue, "a fault is still in force: slow"},
		{"a function left off", async, "containment: [{at: 20m, setConcurrency: {function: Book, reserved: 0}}]", ledger.Fail, incident.Overdue, "Book is still at zero concurrency"},
		{"a fix lifts no containment", async, "containment: [{at: 20m, setConcurrency: {function: Book, reserved: 0}}, {endFaults: true}]", ledger.Fail, incident.Overdue, "still at zero"},
		{"a mapping left off", queued, "containment: [{at: 20m, updateMapping: {queue: Payments, enabled: false}}]", ledger.Fail, incident.Overdue, "the mapping of Payments is still disabled"},
		{"a mapping paused", queued, outage + "containment: [{at: 3m, updateMapping: {queue: Payments, enabled: false}}, {at: 15m, updateMapping: {queue: Payments, enabled: true}}]", ledger.Pass, incident.Closed, ""},
		{"a move task on a function's DLQ (SQS-24)", async, recovered + "containment: [{at: 9m, moveTask: BookFailures}]", ledger.Fail, incident.Closed, "AWS would refuse the step"},
		{"a fault that never fires", async, "faults: [{at: 15m, kind: outage, for: 1m}]", ledger.Inconclusive, incident.Closed, "a fault never fired: outage"},
		{"an alarm that never fires", async, "recovery: [{onAlarm: BookErrors, redrive: BookFailures}]", ledger.Inconclusive, incident.Closed, "BookErrors never fired"},
		{"pressure on nothing", async, "stopWhen: {pressure: {'https://db.example.com/*': 5}}", ledger.Inconclusive, incident.Closed, "watched nothing"},
		{"a late resend is awaited", bused, "faults: [{kind: resend, next: 1, delay: 50m}]", ledger.Fail, incident.Overdue, "duplicate"},
		{"a COMPLETED replay into an outage (EB-15)", bused, "faults: [{kind: deny-destination, for: 30m}, {kind: outage, function: Book, for: 25m}]\nrecovery: [{at: 15m, replay: {archive: ShopArchive, rules: ToBook}}]", ledger.Fail, incident.Overdue, "10 items worth"},
		{"stop on backlog age", queued, endless + "stopWhen: {backlogAge: 1m}", ledger.Fail, incident.Stopped, "pending work is 2m old, over the limit of 1m"},
		{"stop on dead letters", async, endless + "stopWhen: {deadLetters: 0}", ledger.Fail, incident.Stopped, "1 dead letter, over the limit of 0"},
		{"stop on pressure", async, endless + "stopWhen: {pressure: {Ledger: 2}}", ledger.Fail, incident.Stopped, "Ledger got 3 calls in a minute"},
		{"stop on an alarm", async, endless + "stopWhen: {alarms: BookErrors}", ledger.Fail, incident.Stopped, "BookErrors fired"},
		{"limits that hold", async, recovered + "stopWhen: {backlogAge: 4m, deadLetters: 3, pressure: {Ledger: 3}}", ledger.Pass, incident.Closed, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			g, r := NewWithT(t), play(t, script(c.app, c.body))
			if c.reason == "" {
				g.Expect(r.Reasons).To(BeEmpty())
			} else {
				g.Expect(r.Reasons).To(ContainElement(ContainSubstring(c.reason)))
			}
			g.Expect(r).To(And(HaveField("Verdict", c.verdict), HaveField("Ending", c.ending), HaveField("Rollback", incident.RolledBack)))
		})
	}
}

func TestADrillRepeatsItself(t *testing.T) {
	t.Parallel()
	text := script(queued, "traffic: [{burst: 30}]\nfaults: [{kind: capacity, resource: Ledger, calls: 2, delay: 5s, for: 3m}]\nrecovery: [{at: 10m, moveTask: DeadPayments}]")
	g, first, second := NewWithT(t), play(t, text), play(t, text)
	g.Expect(first.Ledger.Repeated).To(BeNumerically(">", 0))
	second.WallSeconds = first.WallSeconds
	g.Expect(second).To(Equal(first))
}

func TestTheStabilityWindowStartsAgainWhenTheLedgerMoves(t *testing.T) {
	t.Parallel()
	g, ctx := NewWithT(t), t.Context()
	game := start(t, shared, script(bused, "recovery: [{replay: {archive: ShopArchive, rules: ToBook}}]"), Options{Live: true})
	game.Advance(ctx, game.start.Add(20*time.Minute))
	g.Expect(game.Report().WaitingFor).To(ConsistOf("the stability window ends at 25m"))
	g.Expect(game.TakeStep(ctx, 0)).To(Succeed())
	game.Advance(ctx, game.start.Add(time.Hour))

	g.Expect(game.Report().Verdict).To(Equal(ledger.Pass))
	g.Expect(timeline(game.Report())).To(HaveExactElements(
		HavePrefix("0:10:00 the ledger balanced"), HavePrefix("0:20:00 replay"), HavePrefix("0:21:00 the ledger moved"),
		HavePrefix("0:21:00 the ledger balanced"), HavePrefix("0:36:00 the ledger stayed")))
}

func TestAnInterruptedDrillRollsBackAndReports(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	ctx, interrupt := context.WithCancel(t.Context())
	game := start(t, shared, script(async, endless+"containment: [{at: 4m, setConcurrency: {function: Book, reserved: 0}}]"), Options{})
	game.Advance(ctx, game.start.Add(6*time.Minute))
	g.Expect(game.reservation(ctx, game.stack.Functions[0])).To(HaveValue(BeZero()))
	interrupt()
	game.Advance(ctx, game.start.Add(time.Hour))

	r := game.Report()
	g.Expect(r).To(And(HaveField("Verdict", ledger.Inconclusive), HaveField("Ending", incident.Interrupted), HaveField("Reconciled", true)))
	g.Expect(r.Open).To(HaveLen(5))
	g.Expect(timeline(r)).To(ContainElement(ContainSubstring("rolled back")))
	g.Expect(game.run.InForce()).To(BeEmpty())
	g.Expect(game.reservation(t.Context(), game.stack.Functions[0])).To(BeNil())
}

// flawed is the embedded backend with one thing wrong.
type flawed struct {
	backend.Backend
	backend.Deployment
	flaw string
}

func (f flawed) Close() error { return nil }

func (f flawed) Lacks(c backend.Capability) string {
	if string(c) == f.flaw {
		return "it lacks " + f.flaw
	}
	return ""
}

func (f flawed) Deploy(ctx context.Context, s stack.Stack, setup backend.Setup) (_ backend.Deployment, err error) {
	f.Deployment, err = f.Backend.Deploy(ctx, s, setup)
	return f, err
}

func (f flawed) SetConcurrency(ctx context.Context, function string, reserved *int) error {
	switch {
	case reserved == nil && f.flaw == "refuses to restore":
		return errors.New("no")
	case reserved == nil && f.flaw == "pretends to restore":
		return nil
	}
	return f.Deployment.SetConcurrency(ctx, function, reserved)
}

func (f flawed) Redrive(context.Context, []backend.Held) ([]string, error) {
	return nil, errors.New("the backend broke")
}

func engineWith(t *testing.T, flaw string) *engine.Engine {
	backend.Register(flaw, func(context.Context) (backend.Backend, error) {
		return flawed{Backend: embedded.New(), flaw: flaw}, nil
	})
	e, err := engine.New(t.Context(), engine.Options{Backend: flaw})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { NewWithT(t).Expect(e.Close()).To(Succeed()) })
	return e
}

func TestAFailedRollbackFailsADrillThatWouldHaveClosed(t *testing.T) {
	d := parse(t, script(async, "containment: [{at: 1m, setConcurrency: {function: Book, reserved: 5}}]"))
	for flaw, verdict := range map[string]ledger.Verdict{"none": ledger.Pass, "refuses to restore": ledger.Fail, "pretends to restore": ledger.Fail} {
		g := NewWithT(t)
		r, err := Run(t.Context(), engineWith(t, flaw), d)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(r).To(And(HaveField("Ending", incident.Closed), HaveField("Verdict", verdict)), flaw)
		g.Expect(r.Rollback == incident.RollbackFailed).To(Equal(verdict == ledger.Fail), flaw)
	}
}

func TestAnErrorRollsBackAndIsInconclusive(t *testing.T) {
	g := NewWithT(t)
	game := start(t, engineWith(t, "none"), script(async, endless+"recovery: [{at: 8m, redrive: BookFailures}]"), Options{})
	game.Advance(t.Context(), game.start.Add(time.Hour))
	g.Expect(game.Report()).To(And(
		HaveField("Verdict", ledger.Inconclusive), HaveField("Ending", incident.Broken), HaveField("Reasons", ConsistOf("the backend broke")),
		HaveField("Reconciled", false), HaveField("Open", HaveLen(6))))
	g.Expect(game.run.InForce()).To(BeEmpty())
}

func TestADrillThatTheBackendCannotPlayIsRefusedAtOnce(t *testing.T) {
	for lack, text := range map[backend.Capability]string{
		backend.ArchiveReplay: edited(t, bused), backend.Management: edited(t, queued), backend.Metrics: script(async, "stopWhen: {alarms: DeadLetters}"),
	} {
		_, err := Run(t.Context(), engineWith(t, string(lack)), parse(t, text))
		NewWithT(t).Expect(err).To(BeAssignableToTypeOf(&backend.UnsupportedError{}), string(lack))
	}
}

func TestAnAppThatFailsWithoutFaultsIsNotDrilled(t *testing.T) {
	t.Parallel()
	d := parse(t, script(async, ""))
	d.app.Stack.Functions[0].Env["LEDGER"] = "misnamed"
	_, err := Run(t.Context(), shared, d)
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("does not pass even without faults")))
}

func TestTheAppIsFoundFromTheDrillFile(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.CopyFS(filepath.Join(dir, "shop"), os.DirFS("builtin/drills/zero-concurrency"))).To(Succeed())
	path := filepath.Join(dir, "outage.yaml")
	load := func(app string) (*Drill, error) {
		g.Expect(os.WriteFile(path, []byte("version: 1\nhypothesis: It holds.\ntraffic: {burst: 1}\napp: "+app), 0o600)).To(Succeed())
		return Load(path)
	}
	d, err := load(`.\shop`)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect([]string{d.Name, d.arrivals[0].item.To}).To(Equal([]string{"outage", "Book"}))
	g.Expect(load("shop/template.yaml")).Error().To(MatchError(ContainSubstring("outage.yaml:4: app must be the folder")))
	g.Expect(os.Remove(filepath.Join(dir, "shop", "aftermath.yaml"))).To(Succeed())
	g.Expect(load("shop")).Error().To(MatchError(ContainSubstring("`aftermath init` writes one")))
	g.Expect(Load("zero-concurency")).Error().To(MatchError(ContainSubstring(`"zero-concurrency"`)))
}
