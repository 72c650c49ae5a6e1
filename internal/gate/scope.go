package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// standing is how far the gate got with a function. A higher one outranks a lower, over all the work.
type standing int

const (
	notReached standing = iota
	onFailureOnly
	noCleanRun
	changesNothing
	notFaulted
	tested
)

// ChangesNothing is why a consumer is untested if the work reaches it and has no effect there.
const ChangesNothing = "it changes nothing in a clean run of the samples"

var whyUntested = map[standing]string{
	notReached:     "no sample under `work` reaches it",
	onFailureOnly:  "work reaches it only after a failure, so it has no clean run to be compared with",
	noCleanRun:     "the clean run of its work did not pass, so no fault was tried",
	changesNothing: ChangesNothing,
	notFaulted:     "no scenario with a fault was run on it",
}

// Limits says what no verdict on a run of the app covers.
func Limits(app stack.App) []string {
	return append([]string{
		"The tap sees HTTP and HTTPS only: SQL, Redis and other connections are not judged.",
		"IAM is not enforced on a handler's calls.",
	}, gapsOf(app)...)
}

func gapsOf(app stack.App) []string {
	gaps := slices.Clone(app.Edges)
	for _, f := range app.Stack.Functions {
		if f.AllowUnseen {
			gaps = append(gaps, f.ID+" has allowUnseen: what it does over connections that the tap cannot see is not judged.")
		}
	}
	return gaps
}

// scope says what the stages cover.
func (g *gate) scope(stages []*stage) *reports.Scope {
	app := g.subject.App()
	s := &reports.Scope{Omitted: g.omissions(), Gaps: gapsOf(app), Assumptions: slices.Clone(app.Assumptions)}
	children := g.subject.Children()
	for _, function := range slices.Sorted(maps.Keys(children)) {
		if programs := children[function]; len(programs) > 0 {
			s.Gaps = append(s.Gaps, fmt.Sprintf("%s started %s as a child process, whose calls are seen only if it honours HTTPS_PROXY.",
				function, strings.Join(programs, ", ")))
		}
	}
	for _, st := range stages {
		s.Assumptions = appendNew(s.Assumptions, st.assumptions...)
		if st.name == cleanScenario && st.target != nil && st.reference.Sound() {
			s.Assumptions = appendNew(s.Assumptions, reconcile.EarlyExits(st.reference.Journal())...)
		}
	}
	if g.keepSchedules {
		return s
	}
	standings := standingsIn(app, stages)
	for _, function := range slices.Sorted(maps.Keys(standings)) {
		if standings[function] == tested {
			s.Tested = append(s.Tested, function)
		} else {
			s.Untested = append(s.Untested, reports.Untested{Function: function, Reason: whyUntested[standings[function]]})
		}
	}
	return s
}

// standingsIn has each consumer of the template, and any other function that ran.
func standingsIn(app stack.App, stages []*stage) map[string]standing {
	standings := map[string]standing{}
	reach := func(s standing, functions ...string) {
		for _, function := range functions {
			standings[function] = max(standings[function], s)
		}
	}
	reach(notReached, slices.Concat(app.Stack.Consumers(), app.OtherConsumers)...)
	for _, st := range stages {
		reach(onFailureOnly, st.functions...)
		if st.target == nil {
			// It may have broken down before any function ran, as when a build fails.
			reach(noCleanRun, app.Stack.Consumers()...)
			continue
		}
		for function, changes := range st.reference.Changers(st.reference.Journal()) {
			switch {
			case st.name == cleanScenario && !st.sound(), !st.reference.Sound():
				reach(noCleanRun, function)
			case st.name != cleanScenario && st.runs == 0:
			case !changes:
				reach(changesNothing, function)
			case st.name == cleanScenario:
				reach(notFaulted, function)
			default:
				reach(tested, function)
			}
		}
	}
	return standings
}

// omissions are the parts of a whole gate that the options, the backend or an interruption kept from running.
func (g *gate) omissions() (all []string) {
	if g.keepSchedules {
		return []string{"Only the schedule of one token was run."}
	}
	var notAsked, notOffered []string
	for _, s := range scenarios {
		switch {
		case s.name == reorderScenario && !slices.ContainsFunc(g.subject.App().Work, hasSteps):
		case len(g.Scenarios) > 0 && !slices.Contains(g.Scenarios, s.name):
			notAsked = append(notAsked, s.name)
		case s.needs != "" && g.engine.Lacks(s.needs) != "":
			notOffered = append(notOffered, s.name)
		case s.name == searchScenario && g.Runs == NoRuns:
			all = append(all, "No seeded combination was tried.")
		}
	}
	if notAsked != nil {
		all = append(all, "These scenarios were left out: "+strings.Join(notAsked, ", ")+".")
	}
	if notOffered != nil {
		all = append(all, fmt.Sprintf("The %s backend cannot run %s.", g.engine.BackendName(), strings.Join(notOffered, ", ")))
	}
	if g.ctx.Err() != nil {
		all = append(all, "The gate was interrupted.")
	}
	return all
}

func hasSteps(w stack.Work) bool { return len(w.Steps) > 0 }

func functionsIn(j *ledger.Journal) (functions []string) {
	for _, inv := range j.Invocations {
		functions = appendNew(functions, inv.Function)
	}
	return functions
}
