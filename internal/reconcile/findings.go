package reconcile

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

const (
	// maxDifferences bounds the evidence that one finding carries, and maxStoryItems the items that its story follows.
	maxDifferences = 6
	maxStoryItems  = 4
)

// kindOrder puts the harm before its mechanism.
var kindOrder = []ledger.Kind{
	ledger.KindLost, ledger.KindDuplicate, ledger.KindOrder, ledger.KindDiverged, ledger.KindSnowball,
	ledger.KindCollateral, ledger.KindCapture, ledger.KindRetrySet, ledger.KindRepeat,
}

// report makes one finding of each kind for each effect, and one question for each.
func (h *history) report(breaches []breach) (findings []ledger.Finding, questions []ledger.Question) {
	for _, same := range group(breaches) {
		lead := same[0]
		if lead.kind == "" && slices.ContainsFunc(breaches, func(b breach) bool { return b.how == unawaited && b.at == lead.at }) {
			continue
		}
		if lead.kind == "" {
			questions = append(questions, ledger.Question{
				Summary: lead.summary, Function: lead.function, Operation: lead.operation, Resource: lead.resource,
				Sites: h.sitesOf(lead), Suggestion: h.suggest(same),
			})
			continue
		}
		a := h.advise(lead)
		f := ledger.Finding{
			Kind: lead.kind, Severity: ledger.Error, Function: lead.function, Operation: lead.operation, Resource: lead.resource,
			Summary: lead.summary, Fix: a.fix, Cause: Cause(a.function, a.change), File: a.file, Line: a.line, Suggestion: h.suggest(same),
		}
		if lead.warning {
			f.Severity = ledger.Warning
		}
		for _, b := range same {
			f.Items = append(f.Items, b.items...)
			for _, shown := range b.evidence {
				if len(f.Differences) < maxDifferences {
					f.Differences = appendNew(f.Differences, shown)
				}
			}
		}
		slices.Sort(f.Items)
		f.Items = slices.Compact(f.Items)
		if !slices.ContainsFunc(same, func(b breach) bool { return b.follows == nil }) && lead.follows.id() != lead.id() {
			f.Follows = lead.follows.id()
		}
		cast := append(h.cast(f), lead.also...)
		h.each(f.Items[:min(len(f.Items), 1)], func(t *trail) {
			for _, step := range slices.Concat(t.earlier, t.later) {
				cast = appendNew(cast, step.ID)
			}
		})
		f.Story, f.FaultSites = cmp.Or(lead.in, h.journal).StoryOf(f, cast...), h.faultSites(lead, cast)
		if f.Sites = h.sitesOf(lead); f.Sites == nil {
			f.Sites = f.FaultSites
		}
		if f.Sites == nil {
			f.Sites = h.failureSites(lead)
		}
		findings = append(findings, f.Identify())
	}
	return findings, questions
}

// group sorts the breaches, errors and harms first, into those that share an id. In each, an error leads a warning,
// and a harm its consequences.
func group(breaches []breach) (groups [][]breach) {
	type subject struct {
		ledger.Kind
		effect
	}
	rank := func(b bool) int {
		if b {
			return 1
		}
		return 0
	}
	index := map[subject]int{}
	for _, b := range slices.SortedStableFunc(slices.Values(breaches), func(a, b breach) int {
		return cmp.Or(
			rank(a.warning)-rank(b.warning), slices.Index(kindOrder, a.kind)-slices.Index(kindOrder, b.kind),
			rank(a.follows != nil)-rank(b.follows != nil), strings.Compare(a.function, b.function),
			strings.Compare(a.resource, b.resource), strings.Compare(a.operation, b.operation))
	}) {
		i, known := index[subject{b.kind, b.effect}]
		if !known {
			i, groups = len(groups), append(groups, nil)
			index[subject{b.kind, b.effect}] = i
		}
		groups[i] = append(groups[i], b)
	}
	return groups
}

// cast returns the items that a finding's story must follow: its own, and those whose faults set it off.
func (h *history) cast(f ledger.Finding) []string {
	cast := slices.Clone(f.Items[:min(len(f.Items), maxStoryItems-1)])
	if len(cast) > 0 && f.Kind != ledger.KindOrder && h.trails[cast[0]] != nil && h.trails[cast[0]].lastEvent(ledger.Hit) != nil {
		return cast
	}
	for _, item := range h.journal.Items {
		if troubled := item.Malformed || h.trails[item.ID].lastEvent(ledger.Hit) != nil; troubled && len(cast) < maxStoryItems {
			cast = appendNew(cast, item.ID)
		}
	}
	return cast
}

func (h *history) sitesOf(b breach) []ledger.Site {
	if b.at == nil {
		return nil
	}
	return b.at.call.Sites
}

// failureSites are for an attempt that failed with no fault: where it raised, or else its item's last call.
func (h *history) failureSites(b breach) (sites []ledger.Site) {
	h.each(b.items[:min(len(b.items), 1)], func(t *trail) {
		d, failed := t.deliveryBefore(math.MaxInt, b.function)
		if !failed {
			return
		}
		for _, e := range h.entriesOf(t, d.in.Function) {
			if h.invocationOf(e.call) == d.in {
				sites = e.call.Sites
			}
		}
		if d.in.Raised != nil {
			sites = d.in.Raised
		}
	})
	return sites
}

// faultSites are those of the first faulted call of the breach's own delivery, or else of its story.
func (h *history) faultSites(b breach, cast []string) []ledger.Site {
	if calls := h.faulted[b.on.in]; calls != nil {
		own := slices.IndexFunc(calls, func(c *ledger.Call) bool { return sharesItem(c, &ledger.Entry{Items: b.items}) })
		return calls[max(own, 0)].Sites
	}
	for i := range h.journal.Calls {
		if c := &h.journal.Calls[i]; c.Fault != "" && sharesItem(c, &ledger.Entry{Items: cast}) {
			return c.Sites
		}
	}
	return nil
}
