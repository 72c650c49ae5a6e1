package reconcile

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// checkCleanRuns tests the assumptions that every comparison rests on, and stops at the first that
// fails, since the later ones would only echo it.
func (r *Reference) checkCleanRuns() ledger.Result {
	var result ledger.Result
	if len(r.items) == 0 {
		return result
	}
	runs := []*ledger.Journal{r.whole}
	for _, item := range r.items {
		runs = slices.Insert(runs, len(runs)-1, r.alone[item.ID])
	}
	found := findings{}
	for _, j := range runs {
		if doubt := failureIn(j); doubt != "" {
			result.Doubts = []string{doubt}
			return result
		}
	}
	for _, j := range runs {
		r.findLateWrites(j, found)
	}
	if len(found) == 0 {
		if doubt := r.doubtEffects(); doubt != "" {
			result.Doubts = []string{doubt}
			return result
		}
		r.findSkippedEffects(found)
		r.findSharedTokens(found)
	}
	if len(found) == 0 {
		r.checkTotals(found)
	}
	result.Findings = found.list()
	result.Notes = r.cleanNotes()
	return result
}

// failureIn says why a run without faults did not go cleanly, with what to add.
func failureIn(j *ledger.Journal) string {
	if doubt := unsupportedIn(j); doubt != "" {
		return doubt
	}
	for i, inv := range j.Invocations {
		if inv.Ending != ledger.Succeeded || slices.ContainsFunc(inv.Attempts, func(a ledger.Attempt) bool { return a.Returned }) {
			return fmt.Sprintf("%s fails with no fault injected (%s: %.400s).%s%s", inv.Function, inv.Ending, inv.Response, hints(j, i), quoteLogs(inv))
		}
	}
	for w := range entries(j) {
		if w.Outcome == ledger.Rejected && mayBeEffect(w.Entry) {
			return fmt.Sprintf("with no fault injected, %s %s was rejected (%s) and %s carried on, so that write cannot be judged.%s%s",
				w.call.Operation, w.Resource, w.call.Error, w.function, hints(j, w.call.Invocation), quoteLogs(j.Invocations[w.call.Invocation]))
		}
	}
	for _, e := range j.Events {
		if e.Kind == ledger.Dropped || e.Kind == ledger.Captured || e.Kind == ledger.Cycling {
			return fmt.Sprintf("with no fault injected, work was %s at %s: %s", e.Kind, e.Resource, e.Detail)
		}
	}
	return ""
}

func unsupportedIn(j *ledger.Journal) string {
	for _, c := range j.Calls {
		if c.Unsupported {
			return fmt.Sprintf("the handler called %s in a way that Aftermath does not model: give it a stub", c.Operation)
		}
	}
	return ""
}

// hints reads an invocation's calls for what the config may lack.
func hints(j *ledger.Journal, invocation int) string {
	var all []string
	for w := range entries(j) {
		var hint string
		switch {
		case w.call.Invocation != invocation || w.Class == ledger.Telemetry:
		case strings.Contains(w.call.Error, "ResourceNotFound"):
			hint = fmt.Sprintf("%s is not in the template: declare it under `externalTables`, or set the variable that names it under `functions`", w.Resource)
		case strings.HasPrefix(w.call.Operation, "s3:") && w.call.Status == 404:
			hint = fmt.Sprintf("%s looked for %.120s in %s: if that object must exist first, add it under `objects`", w.call.Operation, cmp.Or(w.Key, "an object"), w.Resource)
		case w.call.Canned:
			hint = fmt.Sprintf("%s %s got a made-up answer: add an entry under `stubs`", w.call.Operation, w.Resource)
		case strings.HasPrefix(w.call.Operation, "dynamodb:") && (w.Class == ledger.Read || w.Outcome == ledger.Declined || w.landed() && w.Before+w.After == ""):
			hint = fmt.Sprintf("%s looked for %.120s in %s: if that row must exist first, add it under `tables`", w.call.Operation, cmp.Or(w.Key, "a row"), w.Resource)
		}
		if hint != "" && !slices.Contains(all, hint) {
			all = append(all, hint)
		}
	}
	if len(all) == 0 {
		return "\nIf it needs a variable, set it under `functions.NAME.env`; check too that the `sample` is one that it accepts."
	}
	return "\n" + strings.Join(all[max(0, len(all)-4):], ".\n") + "."
}

func quoteLogs(inv ledger.Invocation) string {
	if len(inv.Logs) == 0 {
		return ""
	}
	return "\nIts last log lines:\n  " + strings.Join(inv.Logs[max(0, len(inv.Logs)-12):], "\n  ")
}

func (r *Reference) findLateWrites(j *ledger.Journal, found findings) {
	for w := range entries(j) {
		if w.call.Late && mayBeEffect(w.Entry) {
			f := lateFinding(w)
			f.Story = j.Story(w.Items...)
			found.add(f)
		}
	}
}

func lateFinding(w write) ledger.Finding {
	return ledger.Finding{
		Kind: ledger.KindLost, Function: w.function, Operation: w.call.Operation, Resource: w.Resource, Items: w.Items,
		Summary: fmt.Sprintf("%s %s was still unfinished when the handler answered, and Lambda freezes the process then (RT-11)", w.call.Operation, w.Resource),
		Fix:     "Wait for every call before the handler returns: await the promise, or join the goroutine or thread.",
	}
}

func (r *Reference) doubtEffects() string {
	together := r.world(r.together, r.masker)
	if len(together.facts) == 0 {
		j := r.alone[r.items[0].ID]
		if len(j.Invocations) == 0 {
			return fmt.Sprintf("work sent to %s reaches no function: check `to`, and that the `sample` matches the rules and filters", r.items[0].To)
		}
		last := len(j.Invocations) - 1
		return "the clean run has no effect to judge: the handler changes nothing that the tap sees." + hints(j, last) + quoteLogs(j.Invocations[last])
	}
	if c := r.compare(together, r.world(r.twin, r.masker)); len(c.mismatches) > 0 {
		d := c.mismatches[0].difference()
		return fmt.Sprintf("the handler does not repeat itself: two clean runs leave %s %s different, even with noise masked (%.400s). If it decides by chance, turn that off under `functions.NAME.env`. If that write does not matter, give it `expect: ignore` under `effects`",
			d.Resource, d.Key, contrast(d.Clean, d.Faulty))
	}
	return ""
}

// contrast names the fields in which two documents differ, as those may lie far into them.
func contrast(a, b string) string {
	left, right := fields(parse(a)), fields(parse(b))
	var parts []string
	for _, path := range append(sortedKeys(left), missingFrom(left, right)...) {
		if x, y := canonical(left[path]), canonical(right[path]); x != y {
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %.80s against %.80s", path, cmp.Or(x, "nothing"), cmp.Or(y, "nothing"))))
		}
	}
	return strings.Join(parts, ", ")
}

// findSkippedEffects finds an item that has its effects alone, but not after the others.
func (r *Reference) findSkippedEffects(found findings) {
	landed := map[[2]string]bool{}
	for id, needs := range r.needs {
		for _, n := range needs {
			landed[[2]string{id, n.target}] = true
		}
	}
	// What only one item's clean run leaves in the world is that item's own.
	own := map[string][]*fact{}
	holders := map[string]map[string]bool{}
	identity := func(one *fact) string {
		if one.isRow() && !strings.Contains(one.key, noiseMark) {
			return one.target
		}
		return one.target + one.text
	}
	for _, item := range r.items {
		own[item.ID] = r.world(r.alone[item.ID], r.masker).facts
		for _, one := range own[item.ID] {
			if holders[identity(one)] == nil {
				holders[identity(one)] = map[string]bool{}
			}
			holders[identity(one)][item.ID] = true
		}
	}
	for _, item := range r.items {
		for _, one := range own[item.ID] {
			w := one.last()
			mustLand := len(holders[identity(one)]) == 1 || len(r.needs[item.ID]) == 0 || !one.isRow() && r.deduplicated(item.ID, w)
			if !mustLand || landed[[2]string{item.ID, r.target(w.Entry)}] || r.landedKind(item.ID, one.kind) {
				continue
			}
			found.add(ledger.Finding{
				Kind: ledger.KindLost, Function: w.function, Operation: w.call.Operation, Resource: w.Resource, Items: []string{item.ID},
				Summary:     fmt.Sprintf("%s %s happens for an item alone, but is skipped when another item came first", w.call.Operation, w.Resource),
				Fix:         "Different items share a key or token. Derive it from the work id. If they are meant to be one operation, point `id` at that shared field.",
				Story:       r.whole.Story(r.items[0].ID, item.ID),
				Differences: []ledger.Difference{mismatch{want: one}.difference()},
			})
		}
	}
}

// findSharedTokens finds an item that makes different writes under one token, so that only the first counts.
func (r *Reference) findSharedTokens(found findings) {
	for _, item := range r.items {
		j := r.alone[item.ID]
		first := map[[2]string]string{}
		for w := range entries(j) {
			if w.Token == "" || w.Class == ledger.State || !mayBeEffect(w.Entry) {
				continue
			}
			token, content := [2]string{w.Resource, w.Token}, canonical(r.content(w.Entry))
			if w.Outcome == ledger.Landed {
				first[token] = content
			} else if w.Outcome == ledger.Deduplicated && first[token] != content {
				found.add(ledger.Finding{
					Kind: ledger.KindLost, Function: w.function, Operation: w.call.Operation, Resource: w.Resource, Items: []string{item.ID},
					Summary:     fmt.Sprintf("an item makes different calls to %s %s under one token, and the service drops all but the first", w.call.Operation, w.Resource),
					Fix:         "Give each of an item's calls its own token, such as the work id with a line number.",
					Story:       j.Story(item.ID),
					Differences: []ledger.Difference{{Resource: w.Resource, Clean: content}},
				})
			}
		}
	}
}

// landedKind allows for a key that depends on earlier items, such as a sequence number.
func (r *Reference) landedKind(item, kind string) bool {
	return slices.ContainsFunc(r.needs[item], func(n need) bool { return r.kind(n.call.Operation, n.Entry) == kind })
}

func (r *Reference) deduplicated(item string, like write) bool {
	for w := range entries(r.together) {
		if w.Outcome == ledger.Deduplicated && w.Resource == like.Resource && w.isOf(item) {
			return true
		}
	}
	return false
}

func decimal(n *big.Rat) string {
	digits, _ := n.FloatPrec()
	return n.FloatString(digits)
}

func (r *Reference) cleanNotes() []string {
	var notes []string
	for w := range entries(r.together) {
		if note := fmt.Sprintf("%s %s has no stub, and got a made-up answer.", w.call.Operation, w.Resource); w.call.Canned && w.Class != ledger.Telemetry && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	notes = append(notes, r.idleConsumers(r.together)...)
	if r.items[0].Version != "" && len(r.items) > 1 && len(r.latest) == 0 {
		notes = append(notes, "No row that a group shares holds the version, work id or amount, so an older version overwriting a newer one would not show.")
	}
	if isSkewed(r.together) {
		notes = append(notes, skewNote)
	}
	return notes
}

// idleConsumers names the functions that got the work and changed nothing. Beside one that did,
// they would seem to have passed.
func (f *Footprints) idleConsumers(j *ledger.Journal) []string {
	busy := map[string]bool{}
	for w := range entries(j) {
		busy[w.function] = busy[w.function] || w.landed() && !f.deletesNothing(w)
	}
	var notes []string
	for i, inv := range j.Invocations {
		if !busy[inv.Function] {
			busy[inv.Function] = true
			notes = append(notes, inv.Function+" changes nothing in the clean run, so none of its effects is judged."+strings.ReplaceAll(hints(j, i), "\n", " "))
		}
	}
	return notes
}
