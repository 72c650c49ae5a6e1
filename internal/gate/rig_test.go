package gate

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

var shared *engine.Engine

func TestMain(m *testing.M) {
	var err error
	if shared, err = engine.New(context.Background(), engine.Options{Backend: backend.Embedded}); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	defer shared.Close()
	m.Run()
}

func examine(t *testing.T, app stack.App, o Options) *reports.Report {
	t.Helper()
	r, err := Run(t.Context(), shared, app, o)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range r.Scenarios {
		if l := s.Ledger; l != nil && l.Expected != l.Completed+l.Quarantined+l.Pending+l.Filtered+l.Lost {
			t.Errorf("the ledger of %s does not balance: %+v", s.Name, l)
		}
	}
	return r
}

func only(scenarios ...string) Options { return Options{Seed: 1, Scenarios: scenarios} }

// errorKinds is sorted, and has each kind once.
func errorKinds(r *reports.Report) []ledger.Kind {
	var kinds []ledger.Kind
	for _, f := range r.Findings {
		if f.Severity == ledger.Error {
			kinds = appendNew(kinds, f.Kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

func findingIDs(r *reports.Report) []string {
	var ids []string
	for _, f := range r.Findings {
		ids = append(ids, f.ID)
	}
	slices.Sort(ids)
	return ids
}

func scenarioNamed(t *testing.T, r *reports.Report, name string) reports.Scenario {
	t.Helper()
	i := slices.IndexFunc(r.Scenarios, func(s reports.Scenario) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("no scenario %s in the report", name)
	}
	return r.Scenarios[i]
}

// explain fails the test with the report as a user would read it.
func explain(t *testing.T, r *reports.Report, format string, args ...any) {
	t.Helper()
	_ = reports.WriteTerminal(t.Output(), r)
	t.Fatalf(format, args...)
}
