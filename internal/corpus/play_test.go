package corpus

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

// day is fixed, so that no verdict depends on when the tests run.
var day = time.Date(2027, time.March, 9, 0, 0, 0, 0, time.UTC)

// play runs the real gate on an app, with no seeded combinations.
func (e entry) play(t *testing.T, o gate.Options) *reports.Report {
	testenv.Need(t, e.language.program)
	g := NewWithT(t)
	dir := t.TempDir()
	e.write(t, dir)
	app, err := config.Load(dir)
	g.Expect(err).NotTo(HaveOccurred())
	// An engine keeps each app's preloaded processes until it is closed.
	own, err := engine.New(t.Context(), engine.Options{Backend: backend.Embedded, Day: day})
	g.Expect(err).NotTo(HaveOccurred())
	defer own.Close()
	o.Seed, o.Runs = 1, gate.NoRuns
	r, err := gate.Run(t.Context(), own, app, o)
	g.Expect(err).NotTo(HaveOccurred())
	return r
}

func (e entry) scenarios() []string { return append([]string{"clean"}, e.Play...) }

func outcomeOf(r *reports.Report) outcome {
	o := outcome{verdict: r.Verdict, findings: r.Findings, doubts: r.Doubts, excused: r.Excused}
	for _, q := range r.Questions {
		o.doubts = append(o.doubts, q.Summary)
	}
	for _, s := range r.Scenarios {
		if s.Verdict == ledger.Inconclusive {
			o.doubts = append(o.doubts, s.Reason)
		}
	}
	return o
}
