package onboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/host"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// trial is a plan, and what one item of its last entry did.
type trial struct {
	plan
	// err says why it could not be run. It is a *config.Error if the plan is to blame.
	err     error
	journal *ledger.Journal
	reads   []read
	// invoked are the functions that ran, and calls and effects the kinds of each that they made.
	invoked, calls, effects []string
	// effective are the items that had an effect. Behind a shared entrance, only those of its own consumers count.
	effective []string
	failed    bool
	// complaint holds the handlers' errors and the lines of their logs that look like one.
	complaint string
}

// read is a host.Read, with the slot of its object.
type read struct {
	host.Read
	slot
}

// sound is true of a trial that the gate could judge.
func (t trial) sound() bool {
	return t.err == nil && !t.failed && len(t.effective) > len(t.last().earlier)
}

// settled is true when nothing suggests that the handlers wanted more.
func (t trial) settled() bool { return t.sound() && t.complaint == "" }

// ignoresItsEvent is true of a function that had its effects with a sample that nothing speaks for, and used none of it.
func (t trial) ignoresItsEvent() bool {
	e := t.last()
	if !t.sound() || e.noun != "function" || len(e.watched) > 0 || e.evidence != "" && !e.doubtful {
		return false
	}
	// An invented row may have the same ids as an invented sample, so what is written after reading one shows nothing.
	var called strings.Builder
	for call, entry := range t.entries {
		if call.Invocation == 0 && (entry.Class == ledger.Read || len(t.seeds) == 0) {
			called.WriteString(entry.Resource + entry.Key + entry.Content)
		}
	}
	return !slices.ContainsFunc(leaves(e.sample), func(path []string) bool {
		const shortest = 3
		value := e.sample.Get(path...).Scalar()
		return len(value) >= shortest && strings.Contains(called.String(), value)
	})
}

// compare is positive if the trial got further than the other.
func (t trial) compare(other trial) int {
	progress := func(t trial) []int {
		flag := func(set bool) int {
			if set {
				return 1
			}
			return 0
		}
		return []int{flag(t.err == nil), flag(t.sound()), len(t.invoked), len(t.effects), len(t.calls), flag(t.settled())}
	}
	return slices.Compare(progress(t), progress(other))
}

var varying = regexp.MustCompile(`[\w-]*\d[\w-]*`)

// path tells apart the ways that handlers can take, whatever the values were that led there. One on which they
// ask for more is new, though it may end in the same error.
func (t trial) path() string {
	complaint := t.complaint
	for _, g := range t.invented {
		if value := t.get(g.slot).Scalar(); len(value) > 1 {
			complaint = strings.ReplaceAll(complaint, value, "0")
		}
	}
	return fmt.Sprint(t.invoked, t.calls, t.effects, t.failed, len(t.invented), varying.ReplaceAllString(complaint, ""))
}

// hopeless is true when no sample could help, as when the code cannot be built or loaded.
func (t trial) hopeless() bool {
	_, isPlans := errors.AsType[*config.Error](t.err)
	return t.err != nil && !isPlans || t.journal != nil && slices.ContainsFunc(t.journal.Invocations, func(inv ledger.Invocation) bool {
		return cannotStart.MatchString(inv.Response)
	})
}

var (
	cannotStart = regexp.MustCompile(`Runtime\.(ImportModuleError|HandlerNotFound|UserCodeSyntaxError)|Aftermath\.UnseenConnection`)
	complaining = regexp.MustCompile(`(?i)error|exception|traceback|warn|invalid|missing|not found|unknown|unsupported|skipp|ignor`)
	// A routine line often quotes the whole message, and would seem to blame every field.
	routine  = regexp.MustCompile(`\b(INFO|DEBUG|info|debug)\b`)
	harmless = regexp.MustCompile(`(Deprecation|Experimental|User)Warning|warnings\.warn|^\[DEBUG\]`)
)

// try runs one item of the plan's last entry, with every object that init may add to watched.
func (a *app) try(ctx context.Context, p plan, watchSample bool) trial {
	t := trial{plan: p}
	e := p.last().identified()
	marked, places := a.mark(p.only(e), watchSample)
	loaded, err := config.Parse(a.dir, []byte(a.write(marked, nil)))
	if t.err = err; err != nil {
		return t
	}
	t.journal, t.err = a.runOnce(ctx, loaded, e.items())
	for _, r := range a.engine.Reads() {
		if label, err := strconv.Atoi(r.Label); err == nil && label >= 0 && label < len(places) {
			t.reads = append(t.reads, read{r, places[label]})
		}
	}
	a.progress("trying samples for " + e.to) // in place of the line about an install, which is over
	if t.err == nil {
		t.study()
	}
	return t
}

// mark puts host.WatchMark in each object, and returns their places, by label.
func (a *app) mark(p plan, sample bool) (plan, []slot) {
	var places []slot
	markAll := func(root slot) {
		if p.get(root) == nil {
			return
		}
		p = p.set(root, rebuilt(p.get(root), root.path, func(n *node, path []string) *node {
			if !n.Is(yamlfile.Map) {
				return n
			}
			places = append(places, slot{root.document, path})
			return with(n, []string{host.WatchMark}, text(strconv.Itoa(len(places)-1)))
		}))
	}
	if sample {
		markAll(slot{inSample, p.last().payloadPath()})
	}
	for i := range p.seeds {
		markAll(slot{document: i})
	}
	return p, places
}

// runOnce sends one item after the other. It stops at the first failure, since its retries would only say the same.
func (a *app) runOnce(ctx context.Context, loaded stack.App, items []stack.Item) (j *ledger.Journal, err error) {
	run, err := a.engine.Subject(loaded).StartClean(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	for _, item := range items {
		if err := run.Send(ctx, item); err != nil {
			return nil, &config.Error{File: config.FileName, Msg: err.Error()}
		}
		// That is longer than a queue's delay and a batching window together.
		const longest = 20 * time.Minute
		for wait := time.Second; wait < longest; wait *= 2 {
			if err := run.RunUntil(ctx, run.Now().Add(wait)); err != nil {
				return nil, err
			}
			const mostInvocations = 50
			if j = run.Journal(); slices.ContainsFunc(j.Invocations, hasFailed) || len(j.Invocations) > mostInvocations {
				return j, nil
			}
		}
	}
	return j, nil
}

func hasFailed(inv ledger.Invocation) bool {
	ended := inv.Ending != ""
	returned := slices.ContainsFunc(inv.Attempts, func(a ledger.Attempt) bool { return a.Returned && len(a.Items) > 0 })
	// A mapping may ignore the failures that a handler names. They are failures all the same.
	return ended && (inv.Ending != ledger.Succeeded || returned || strings.Contains(inv.Response, `"itemIdentifier"`))
}

func (t *trial) study() {
	var complaints []string
	for _, inv := range t.journal.Invocations {
		t.invoked = appendNew(t.invoked, inv.Function)
		if hasFailed(inv) {
			t.failed, complaints = true, appendNew(complaints, inv.Response)
		}
		for _, line := range inv.Logs {
			if !harmless.MatchString(line) && (complaining.MatchString(line) || hasFailed(inv) && !routine.MatchString(line)) {
				complaints = appendNew(complaints, line)
			}
		}
	}
	t.complaint = strings.Join(complaints, "\n")
	for call, e := range t.entries {
		inv := t.journal.Invocations[call.Invocation]
		kind := inv.Function + " " + call.Operation + " " + e.Resource
		t.failed = t.failed || call.Unsupported || isWrite(e) && e.Outcome == ledger.Rejected
		if e.Class != ledger.Telemetry {
			t.calls = appendNew(t.calls, kind)
		}
		if isWrite(e) && e.Outcome == ledger.Landed && !deletesNothing(e) {
			t.effects = appendNew(t.effects, kind)
			for _, attempt := range inv.Attempts {
				if to := t.last(); !to.shared || slices.Contains(to.consumers, inv.Function) {
					t.effective = appendNew(t.effective, attempt.Items...)
				}
			}
		}
	}
}

func isWrite(e ledger.Entry) bool {
	return e.Class == ledger.State || e.Class == ledger.Message || e.Class == ledger.Action
}

func deletesNothing(e ledger.Entry) bool { return e.Class == ledger.State && e.Before+e.After == "" }

// entries yields every read and write of the run, with its call.
func (t trial) entries(yield func(ledger.Call, ledger.Entry) bool) {
	for _, call := range cmp.Or(t.journal, &ledger.Journal{}).Calls {
		for _, e := range call.Entries {
			if !yield(call, e) {
				return
			}
		}
	}
}
