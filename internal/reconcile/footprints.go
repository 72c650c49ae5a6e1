package reconcile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Variant is a way to make a clean run.
type Variant string

// The variants. All but Batched deliver one item for each invocation, in the order given.
const (
	Plain Variant = "plain"
	// Thawed is Plain, after which frozen processes run on and their calls are recorded as late.
	Thawed Variant = "thawed"
	// FarDate and NearDate use other dates, ids and call durations.
	FarDate  Variant = "far-date"
	NearDate Variant = "near-date"
	// Recounted tells the handler that each message is on its second receive.
	Recounted Variant = "recounted"
	// Batched sends the items together.
	Batched Variant = "batched"
)

// CleanRuns gives the journal of a run without faults. It is called from several goroutines.
type CleanRuns func(items []stack.Item, v Variant) (*ledger.Journal, error)

// MaxFootprints is how many items are studied one by one. The rest are taken to be like them.
const MaxFootprints = 8

// Footprints is what clean runs teach about an app: its noise, its effects, and each item's calls.
// It does not change once learnt.
type Footprints struct {
	app   stack.App
	items []stack.Item
	clean CleanRuns
	masker
	alone    map[string]*ledger.Journal
	together *ledger.Journal
	twin     *ledger.Journal

	// The sets below are of kinds of write.
	made      map[string]bool // the clean run makes them
	transient map[string]bool // it deletes the row again
	followed  map[string]bool // the message has a consumer in the stack
	perBatch  map[string]bool // one is made for each invocation, and it names no item
	// tallies gives, for a kind that is made once a batch, the numbers in it that add up over the items.
	tallies map[string][]string

	// reached holds the functions that clean runs invoke.
	reached map[string]bool
	// attributes are the top-level names that clean runs store, as paths.
	attributes map[string]bool
	// changed are those that they give a value, rather than find in a seed row or leave null, by kind.
	changed map[string]bool
	// labels holds the words, such as a status, that clean runs store at each path.
	labels map[string]map[string]bool
	// contextual are the fields of messages and calls that depend on earlier items, as a kind and a path.
	contextual map[string]bool
	// sums are numbers to which each item adds. latest are fields that each item overwrites.
	sums, latest map[string]bool

	calls map[string]*itemCalls
	// owners gives the item of a value that is found in one footprint only.
	owners map[string]string
}

// Learn studies the first few items.
func Learn(app stack.App, items []stack.Item, clean CleanRuns) (*Footprints, error) {
	items = slices.DeleteFunc(slices.Clone(items), func(i stack.Item) bool { return i.Malformed })
	items = inVersionOrder(items[:min(len(items), MaxFootprints)])
	f := &Footprints{
		app: app, items: items, clean: clean, masker: newMasker(newNoise(), items),
		alone: map[string]*ledger.Journal{}, together: &ledger.Journal{}, twin: &ledger.Journal{},
		made: map[string]bool{}, transient: map[string]bool{}, followed: map[string]bool{}, perBatch: map[string]bool{},
		attributes: map[string]bool{}, sums: map[string]bool{}, latest: map[string]bool{},
		tallies: map[string][]string{}, labels: map[string]map[string]bool{}, contextual: map[string]bool{}, reached: map[string]bool{},
		changed: map[string]bool{},
	}
	if len(items) == 0 {
		return f, nil
	}

	var runs errgroup.Group
	request := func(into **ledger.Journal, items []stack.Item, v Variant) {
		runs.Go(func() (err error) { *into, err = clean(items, v); return err })
	}
	alone := make([]*ledger.Journal, len(items))
	var recounted, batched *ledger.Journal
	request(&alone[0], items[:1], Thawed)
	for i := 1; i < len(items); i++ {
		request(&alone[i], items[i:i+1], Plain)
	}
	request(&f.together, items, Plain)
	request(&f.twin, items, FarDate)
	if len(app.Stack.Mappings) > 0 {
		request(&recounted, items[:1], Recounted)
		request(&batched, items, Batched)
	}
	if err := runs.Wait(); err != nil {
		return nil, err
	}
	// A handler may rightly turn away an event that is a year old.
	if countLanded(f.twin) != countLanded(f.together) {
		var err error
		if f.twin, err = clean(items, NearDate); err != nil {
			return nil, err
		}
	}
	for i, item := range items {
		f.alone[item.ID] = alone[i]
	}

	f.learnNoise(f.together, f.twin, func(string, string) bool { return true })
	if recounted != nil {
		f.learnNoise(alone[0], recounted, countsReceives)
	}
	f.noise.keepItemFigures(items)
	f.learnKinds(append(alone, f.together))
	if batched != nil {
		f.learnBatchWrites(batched)
	}
	f.learnSharedRows()
	f.learnContext()
	f.learnCalls()
	return f, nil
}

// countsReceives is true for two values that differ only as a first and a second receive do.
func countsReceives(first, second string) bool {
	if first == "true" || first == "false" {
		return second == "true" || second == "false"
	}
	x, y := strings.TrimFunc(first, isNotDigit), strings.TrimFunc(second, isNotDigit)
	return (x == "1" && y == "2" || x == "0" && y == "1") && strings.Replace(first, x, y, 1) == second
}

func isNotDigit(r rune) bool { return !unicode.IsDigit(r) }

func newMasker(n *noise, items []stack.Item) masker {
	m := masker{noise: n, names: &Names{}, amounts: map[string]bool{}}
	for _, item := range items {
		m.names.AddItem(item.ID)
		if amount := parse(item.Amount); amount != nil {
			m.amounts[scalarText(amount)] = true
		}
	}
	return m
}

// inVersionOrder sorts each group's items by version, within the places that the group holds.
func inVersionOrder(items []stack.Item) []stack.Item {
	groups := map[string][]stack.Item{}
	for _, item := range items {
		if item.Version != "" {
			groups[item.Group] = append(groups[item.Group], item)
		}
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b stack.Item) int { return compareVersions(a.Version, b.Version) })
	}
	sorted := slices.Clone(items)
	for i, item := range items {
		if item.Version != "" {
			sorted[i], groups[item.Group] = groups[item.Group][0], groups[item.Group][1:]
		}
	}
	return sorted
}

// compareVersions orders numbers by value, and anything else, such as a timestamp, as text.
func compareVersions(a, b string) int {
	x, isNumberA := number(parse(a))
	y, isNumberB := number(parse(b))
	if isNumberA && isNumberB {
		return x.Cmp(y)
	}
	return strings.Compare(a, b)
}

func countLanded(j *ledger.Journal) int {
	n := 0
	for w := range entries(j) {
		if w.landed() {
			n++
		}
	}
	return n
}

// learnNoise pairs each entry with the most alike of the same item, operation and resource in the
// other run, since concurrent calls arrive in any order.
func (f *Footprints) learnNoise(a, b *ledger.Journal, admit func(a, b string) bool) {
	address := func(w write) string {
		return strings.Join(append([]string{w.function, w.call.Operation, w.Resource}, w.Items...), "\x00")
	}
	others := map[string][]write{}
	for w := range entries(b) {
		others[address(w)] = append(others[address(w)], w)
	}
	for w := range entries(a) {
		for _, path := range w.Increments {
			f.noise.counters[child(valuePath(w.Resource), path)] = true
		}
		candidates := others[address(w)]
		if len(candidates) == 0 || w.Class == ledger.Telemetry && w.Expect == "" {
			continue
		}
		best := mostAlike(w.Content, len(candidates), func(i int) leafSet { return leavesOf(parse(candidates[i].Content)) })
		other := candidates[best]
		others[address(w)] = slices.Delete(candidates, best, best+1)
		f.noise.learn(keyPath(w.Resource), parse(w.Key), parse(other.Key), f.names, admit)
		f.noise.learn(contentPath(w.Resource), parse(w.Content), parse(other.Content), f.names, admit)
		if w.After != "" && other.After != "" {
			f.noise.learn(valuePath(w.Resource), parse(w.After), parse(other.After), f.names, admit)
		}
	}
}

// mostAlike returns the index of the first candidate that is most like the content.
func mostAlike(content string, candidates int, candidate func(int) leafSet) int {
	if candidates == 1 {
		return 0
	}
	leaves := leavesOf(parse(content))
	best, bestScore := 0, leaves.likeness(candidate(0))
	for i := 1; i < candidates; i++ {
		if score := leaves.likeness(candidate(i)); score > bestScore {
			best, bestScore = i, score
		}
	}
	return best
}

func (f *Footprints) learnKinds(runs []*ledger.Journal) {
	kept := map[string]bool{}
	for _, j := range runs {
		for _, inv := range j.Invocations {
			f.reached[inv.Function] = true
		}
		origins := deliveredOrigins(j)
		for w := range entries(j) {
			if !w.landed() {
				continue
			}
			kind := f.kind(w.call.Operation, w.Entry)
			f.made[kind] = true
			if origins[w.MessageID] {
				f.followed[kind] = true
			}
			if stored, ok := f.value(w.Resource, w.After).(map[string]any); ok {
				f.learnAttributes(valuePath(w.Resource), stored)
				f.learnChanges(w, stored)
			}
		}
		for _, row := range f.rows(j) {
			switch {
			case row.before() == "" && row.after() == "" && row.everStored():
				f.transient[row.kind] = true
			default:
				kept[row.kind] = true
			}
		}
	}
	for kind := range kept {
		delete(f.transient, kind)
	}
}

func deliveredOrigins(j *ledger.Journal) map[string]bool {
	origins := map[string]bool{}
	for _, inv := range j.Invocations {
		for _, a := range inv.Attempts {
			origins[a.Origin], origins[a.MessageID] = true, true
		}
	}
	delete(origins, "")
	return origins
}

// learnContext finds the fields of messages and calls that depend on the items before, as a balance does.
func (f *Footprints) learnContext() {
	together := map[[2]string][]*fact{}
	for _, one := range f.world(f.together, f.masker).facts {
		if items := one.items(); !one.isRow() && len(items) == 1 {
			together[[2]string{items[0], one.target}] = append(together[[2]string{items[0], one.target}], one)
		}
	}
	for id, j := range f.alone {
		for _, one := range f.world(j, f.masker).facts {
			others := together[[2]string{id, one.target}]
			if len(others) == 0 {
				continue
			}
			other := others[mostAlike(one.text, len(others), func(i int) leafSet { return leavesOf(parse(others[i].text)) })]
			for _, path := range differingFields(one, other) {
				f.contextual[child(one.kind, path)] = true
			}
		}
	}
}

// IsEffect is true for a write of a kind that the clean run makes and keeps. A message that is
// followed counts, since refusing it stops the item too.
func (f *Footprints) IsEffect(operation string, e *ledger.Entry) bool {
	return f.isEffect(f.masker, operation, e)
}

func (f *Footprints) isEffect(m masker, operation string, e *ledger.Entry) bool {
	if !mayBeEffect(e) {
		return false
	}
	kind := m.kind(operation, e)
	return f.made[kind] && !f.transient[kind] && !f.perBatch[kind]
}

// Alone returns the clean run of one item that was studied, or nil.
func (f *Footprints) Alone(item string) *ledger.Journal { return f.alone[item] }

// Deliveries returns how often a clean run gives an item to a function, and at least 1.
func (f *Footprints) Deliveries(item, function string) int {
	n := 0
	if len(f.items) > 0 {
		for _, inv := range cmp.Or(f.alone[item], f.alone[f.items[0].ID]).Invocations {
			if inv.Function == function {
				n += len(inv.Attempts)
			}
		}
	}
	return max(n, 1)
}

// RunName identifies a clean run.
func RunName(items []stack.Item, v Variant) string {
	sum := sha256.New()
	for _, item := range items {
		fmt.Fprintf(sum, "%q %t %d\n", []string{item.ID, item.To, item.Body, item.Group, item.Version, item.Amount}, item.Malformed, item.Sample)
	}
	return fmt.Sprintf("%s-%x", v, sum.Sum(nil)[:12])
}
