package bench

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/checkout"
	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

// release is the commit that gates are compared with, unless AFTERMATH_BENCH_AGAINST names another.
const release = "bd7a44a"

type app struct{ name, needs, dir string }

// apps each have a correct handler that makes three calls.
var apps = []app{
	{"go", "go", "../../fixtures/demo/correct"},
	{"python", "python3", "testdata/python"},
	{"node", "node", "testdata/node"},
}

// withLibraries are the same handlers with libraries that patch their runtime, or are slow to load.
var withLibraries = []app{
	{"python-traced", "python3", "testdata/python-traced"},
	{"node-traced", "node", "testdata/node-traced"},
	{"node-sdk-v2", "node", "testdata/node-sdk-v2"},
}

func forEachApp(b *testing.B, run func(b *testing.B, dir string), more ...app) {
	for _, app := range slices.Concat(apps, more) {
		b.Run(app.name, func(b *testing.B) {
			testenv.Need(b, app.needs)
			run(b, app.dir)
		})
	}
}

// build compiles the command of the tree in root.
func build(b *testing.B, root string) string {
	binary := filepath.Join(b.TempDir(), "aftermath")
	out, err := exec.Command("go", "-C", root, "build", "-buildvcs=false", "-o", binary, "./cmd/aftermath").CombinedOutput()
	NewWithT(b).Expect(err).NotTo(HaveOccurred(), "%s", out)
	return binary
}

// gateCommand is an `aftermath run` that must pass.
type gateCommand struct {
	b    *testing.B
	argv []string
	out  string
}

// newGate has already filled the cache of builds and installs, which are not what is measured.
func newGate(b *testing.B, dir string, program ...string) gateCommand {
	g := gateCommand{b: b, out: b.TempDir()}
	g.argv = append(program, "run", dir, "--backend", "embedded", "--out", g.out)
	g.run("--scenario", "clean")
	return g
}

func (g gateCommand) run(flags ...string) cost {
	return measure(g.b, func() {
		said, err := exec.Command(g.argv[0], slices.Concat(g.argv[1:], flags)...).CombinedOutput()
		NewWithT(g.b).Expect(err).NotTo(HaveOccurred(), "%s", said)
	})
}

func (g gateCommand) report() *reports.Report {
	r, err := reports.Load(filepath.Join(g.out, "report.json"))
	NewWithT(g.b).Expect(err).NotTo(HaveOccurred())
	return r
}

func (g gateCommand) findings() (ids []string) {
	for _, f := range g.report().Findings {
		ids = append(ids, f.ID)
	}
	return ids
}

// compare runs a gate and a slower one in turn. They must have the same findings.
func compare(b *testing.B, quick, slow gateCommand, slowFlags ...string) {
	var less, more cost
	for b.Loop() {
		less.add(quick.run())
		found := quick.findings()
		more.add(slow.run(slowFlags...))
		NewWithT(b).Expect(slow.findings()).To(ConsistOf(found))
	}
	b.ReportMetric(less.cpu.Seconds()/float64(b.N), "cpu-s/gate")
	b.ReportMetric(less.wall.Seconds()/float64(b.N), "s/gate")
	b.ReportMetric(float64(more.cpu)/float64(less.cpu), "times-less-cpu")
	b.ReportMetric(float64(more.wall)/float64(less.wall), "times-faster")
}

func BenchmarkGateAgainstRelease(b *testing.B) {
	testenv.Need(b, "git")
	old, err := checkout.Copy(b.Context(), "../..", cmp.Or(os.Getenv("AFTERMATH_BENCH_AGAINST"), release), b.TempDir())
	if err != nil {
		b.Skip("needs the repository's history: ", err)
	}
	ours, theirs := build(b, "../.."), build(b, old.Dir)
	forEachApp(b, func(b *testing.B, dir string) { compare(b, newGate(b, dir, ours), newGate(b, dir, theirs)) }, withLibraries...)
}

func BenchmarkGateAgainstCold(b *testing.B) {
	binary := build(b, "../..")
	forEachApp(b, func(b *testing.B, dir string) {
		g := newGate(b, dir, binary)
		compare(b, g, g, "--cold")
	})
}

// The handlers are processes of their own, so the cores are limited from outside, not by GOMAXPROCS.
func BenchmarkTwoCoresAgainstOne(b *testing.B) {
	if testenv.Need(b, "taskset"); runtime.NumCPU() < 2 {
		b.Skip("needs two cores")
	}
	binary := build(b, "../..")
	forEachApp(b, func(b *testing.B, dir string) {
		compare(b, newGate(b, dir, "taskset", "-c", "0,1", binary), newGate(b, dir, "taskset", "-c", "0", binary))
	})
}

// BenchmarkGateAgainstOneProcess gives the limit of all tuning: the gate's number of deliveries, made to one warm
// process with no fault and no judging. Both sides pay for preparing the handler.
func BenchmarkGateAgainstOneProcess(b *testing.B) {
	forEachApp(b, func(b *testing.B, dir string) {
		g := NewWithT(b)
		app, err := config.Load(dir)
		g.Expect(err).NotTo(HaveOccurred())
		withEngine := func(do func(*engine.Engine)) cost {
			return measure(b, func() {
				e, err := engine.New(b.Context(), engine.Options{Backend: backend.Embedded})
				g.Expect(err).NotTo(HaveOccurred())
				defer e.Close()
				do(e)
			})
		}
		deliver := func(e *engine.Engine, n int) {
			subject := e.Subject(app)
			items, err := subject.Items(n)
			g.Expect(err).NotTo(HaveOccurred())
			run, err := subject.Start(b.Context(), engine.Settings{})
			g.Expect(err).NotTo(HaveOccurred())
			defer run.Close()
			g.Expect(run.Send(b.Context(), items...)).To(Succeed())
			g.Expect(run.Drain(b.Context())).To(Succeed())
		}
		withEngine(func(e *engine.Engine) { deliver(e, 1) })

		var whole, limit cost
		for b.Loop() {
			deliveries := &deliveryCount{}
			whole.add(withEngine(func(e *engine.Engine) {
				r, err := gate.Run(b.Context(), e, app, gate.Options{Seed: 1, Judged: deliveries.add})
				g.Expect(r, err).To(HaveField("Verdict", ledger.Pass))
			}))
			limit.add(withEngine(func(e *engine.Engine) { deliver(e, int(deliveries.Load())) }))
		}
		b.ReportMetric(limit.cpu.Seconds()/float64(b.N), "cpu-s/limit")
		b.ReportMetric(float64(whole.cpu)/float64(limit.cpu), "times-the-limit")
	})
}

type deliveryCount struct{ atomic.Int64 }

func (c *deliveryCount) add(_ string, j *ledger.Journal) {
	for _, inv := range j.Invocations {
		c.Add(int64(len(inv.Attempts)))
	}
}
