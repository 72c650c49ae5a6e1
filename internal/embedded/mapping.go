package embedded

import (
	"cmp"
	"fmt"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	maxBatchBytes = 6 << 20          // ESM-6
	slowWindow    = 20 * time.Second // ESM-7

	// ESM-19
	startingPollers = 5
	fewestPollers   = 2
	mostPollers     = 1250
	pollerInterval  = time.Minute / 300
	// scalingPause is our choice for how long a failure holds back growth (ESM-21).
	scalingPause = 10 * time.Second
)

type mapping struct {
	stack.Mapping
	d        *deployment
	uuid     string
	queue    *queue
	function *function
	filters  recordFilters
	modified time.Time

	// busy counts the batches that run or are throttled, and pollers is how many may.
	busy, pollers int
	growsAt       time.Time
	throttled     *heapOf[batch]
}

func (d *deployment) addMapping(spec stack.Mapping) error {
	if spec.Denied {
		return fmt.Errorf("AWS refuses it, since the role of %s may not receive from %s (ESM-28)", spec.Function, spec.Queue)
	}
	q, queueErr := find[*queue](d, "queue", spec.Queue)
	f, functionErr := find[*function](d, "function", spec.Function)
	filters, filterErr := compileFilters(spec.Filters, "body")
	if err := cmp.Or(queueErr, functionErr, filterErr); err != nil {
		return err
	}
	m := d.newMapping(spec, q, f)
	m.filters = filters
	d.mappings = append(d.mappings, m)
	return nil
}

func (d *deployment) newMapping(spec stack.Mapping, q *queue, f *function) *mapping {
	spec.BatchSize = cmp.Or(spec.BatchSize, stack.DefaultBatchSize)
	return &mapping{
		Mapping: spec, d: d, uuid: d.newID(), queue: q, function: f, modified: d.now, pollers: startingPollers,
		throttled: newHeap(func(a, b *batch) bool { return a.retry.before(b.retry) }, func(b *batch) *int { return &b.slot }),
	}
}

// polls follows ESM-29 and CONC-5.
func (m *mapping) polls() bool {
	return !m.Disabled && (!m.function.switchedOff() || !m.d.reads(zeroStopsEverything))
}

func (m *mapping) due() moment {
	if !m.polls() {
		return moment{}
	}
	fresh := m.nextBatchDue()
	if b := m.throttled.first(); b != nil && !fresh.before(b.retry) {
		return b.retry
	}
	return fresh
}

func (m *mapping) nextBatchDue() moment {
	q := m.queue
	first := q.ready.first()
	if first == nil || m.busy >= cmp.Or(m.MaxConcurrency, mostPollers) { // ESM-23
		return moment{}
	}
	at := q.readySince
	if full := q.ready.Len() >= m.d.batchLimit(m.BatchSize) || q.visibleSize >= maxBatchBytes; !full && !first.repeated { // ESM-6
		at = at.Add(m.window())
	}
	if m.busy >= m.pollers {
		at = later(at, m.growsAt)
	}
	return moment{at, first.seq}
}

func (m *mapping) window() time.Duration {
	if m.Window > 0 && m.d.reads(windowLastsTwenty) {
		return max(m.Window, slowWindow)
	}
	return m.Window
}

func (m *mapping) visibility() time.Duration {
	needed := m.Window + m.function.Timeout
	if m.Window > 0 && needed > m.queue.Visibility && m.d.reads(windowExtendsVisibility) {
		return needed + 30*time.Second
	}
	return m.queue.Visibility
}

func (m *mapping) start() *backend.Invocation {
	b := m.throttled.first()
	if b != nil && b.retry == m.due() {
		m.throttled.remove(b)
		b.keepHeld()
	} else {
		b = m.poll()
	}
	if len(b.records) == 0 {
		m.release()
		return nil
	}
	if m.function.saturated() {
		b.throttle()
		return nil
	}
	return b.invoke()
}

// poll takes a poller, and receives a batch with it.
func (m *mapping) poll() *batch {
	d, q := m.d, m.queue
	m.busy++
	m.pollers = max(m.pollers, m.busy)
	m.growsAt = later(m.growsAt, d.now.Add(pollerInterval))

	limit := m.d.batchLimit(m.BatchSize)
	if d.choices.ShortBatches {
		limit = 1 + d.dice.IntN(max(1, min(limit, q.visibleCount())))
	}
	b := &batch{mapping: m}
	size, closed := len(payloadOf(nil)), false
	var rank int64
	q.receive(limit, m.visibility(), func(next *message) pick {
		inOrder := !d.choices.Shuffle && !d.choices.Reverse
		splitsCompany := inOrder && next.rank != rank && next.company > limit-len(b.records)
		if closed || len(b.records) > 0 && (next.repeated || splitsCompany) {
			return stopHere
		}
		r := q.newRecord(claim{next, next.receives + 1})
		if !m.wants(r) {
			d.report(ledger.Event{
				Kind: ledger.Unmatched, Resource: q.id, Function: m.function.id, Rule: "ESM-18",
				Detail: "no filter of the mapping matches, so the message is deleted",
			}, q.describe(next))
			return deleteIt
		}
		if size += len(r.json) + len(","); size > maxBatchBytes && len(b.records) > 0 {
			return stopHere
		}
		b.records, rank, closed = append(b.records, r), next.rank, next.repeated
		return takeIt
	})
	return b
}

func (m *mapping) release() {
	m.busy--
	if m.busy == 0 && len(m.queue.messages) == 0 {
		m.pollers = startingPollers
	}
}

// scaleDown follows ESM-20.
func (m *mapping) scaleDown() {
	m.pollers = max(fewestPollers, m.pollers/2)
	m.growsAt = m.d.now.Add(scalingPause)
}
