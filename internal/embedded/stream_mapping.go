package embedded

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// streamMapping reads a stream for a function.
type streamMapping struct {
	stack.StreamMapping
	d         *deployment
	uuid      string
	stream    *stream
	function  *function
	filters   recordFilters
	onFailure route
	modified  time.Time

	lanes []*lane
	// discards are the batches that its destination took and that can still be read back, oldest first.
	discards []*discard
}

// lane is a run of records that go to the function one batch at a time: a shard, or the part of one
// that ParallelizationFactor gives a poller (STREAM-21).
type lane struct {
	placement
	mapping *streamMapping
	// batches have been handed out before, or cut from one that was. The first holds up the rest.
	batches []*streamBatch
	// repeats are injected duplicates, soonest first.
	repeats []*streamBatch
	fresh   []*cursor
	running bool
}

// readBack is the strand of the records that are redriven. They wait for no shard.
const readBack = -1

// cursor is a record that a mapping is not done with.
type cursor struct {
	*streamRecord
	// turn orders it among all copies, and since is when its age starts.
	turn       int64
	since      time.Time
	deliveries int
}

func (d *deployment) addStreamMapping(spec stack.StreamMapping) error {
	if spec.TumblingWindow > 0 {
		return &backend.UnsupportedError{Reason: "Aftermath does not simulate tumbling windows (TumblingWindowInSeconds)"}
	}
	s, streamErr := find[*stream](d, "stream", spec.Stream)
	f, functionErr := find[*function](d, "function", spec.Function)
	if err := cmp.Or(streamErr, functionErr); err != nil {
		return err
	}
	m := d.newStreamMapping(spec, s, f)
	m.onFailure = d.routeTo(spec.OnFailure)
	d.streamMappings = append(d.streamMappings, m)
	var err error
	m.filters, err = compileFilters(spec.Filters, "data")
	return err
}

func (d *deployment) newStreamMapping(spec stack.StreamMapping, s *stream, f *function) *streamMapping {
	spec.BatchSize = cmp.Or(spec.BatchSize, stack.DefaultStreamBatchSize)
	spec.Parallelization = max(spec.Parallelization, 1)
	return &streamMapping{StreamMapping: spec, d: d, uuid: d.newID(), stream: s, function: f, modified: d.now}
}

func (m *streamMapping) laneAt(at placement) *lane {
	l := first(m.lanes, func(l *lane) bool { return l.placement == at })
	if l == nil {
		l = &lane{placement: at, mapping: m}
		m.lanes = append(m.lanes, l)
	}
	return l
}

func (m *streamMapping) enqueue(r *streamRecord) {
	l := m.laneAt(placement{r.shard, r.strand % m.Parallelization})
	l.fresh = append(l.fresh, &cursor{streamRecord: r, turn: m.d.nextSeq(), since: r.arrivedAt})
}

// reread gives the function a record again, as a person does who has read it back.
func (m *streamMapping) reread(r *streamRecord) {
	l := m.laneAt(placement{r.shard, readBack})
	l.fresh = append(l.fresh, &cursor{streamRecord: r, turn: m.d.nextSeq(), since: m.d.now})
}

func (m *streamMapping) due() (soonest moment) {
	if m.Disabled {
		return moment{}
	}
	for _, l := range m.lanes {
		if due := l.due(); due.before(soonest) {
			soonest = due
		}
	}
	return soonest
}

// start picks among the lanes that are due, since nothing orders one against another.
func (m *streamMapping) start() *backend.Invocation {
	d := m.d
	ready := slices.DeleteFunc(slices.Clone(m.lanes), func(l *lane) bool { return l.due().never() || l.due().at.After(d.now) })
	slices.SortFunc(ready, func(a, b *lane) int {
		return cmp.Or(a.due().at.Compare(b.due().at), cmp.Compare(a.due().seq, b.due().seq))
	})
	switch {
	case d.choices.Shuffle:
		return ready[d.dice.IntN(len(ready))].start()
	case d.choices.Reverse:
		return ready[len(ready)-1].start()
	}
	return ready[0].start()
}

func (l *lane) due() moment {
	switch {
	case l.running:
		return moment{}
	case len(l.batches) > 0:
		return l.batches[0].due()
	case len(l.repeats) > 0 && l.repeats[0].due().before(l.freshDue()):
		return l.repeats[0].due()
	}
	return l.freshDue()
}

func (l *lane) freshDue() moment {
	if len(l.fresh) == 0 {
		return moment{}
	}
	m, oldest := l.mapping, l.fresh[0]
	if len(l.fresh) >= m.d.batchLimit(m.BatchSize) {
		return moment{oldest.since, oldest.turn}
	}
	return moment{oldest.since.Add(m.Window), oldest.turn}
}

func (l *lane) start() *backend.Invocation {
	switch {
	case len(l.batches) > 0:
	case len(l.repeats) > 0 && !l.repeats[0].dueAt.After(l.mapping.d.now):
		l.batches, l.repeats = []*streamBatch{l.repeats[0]}, l.repeats[1:]
	default:
		l.batches = []*streamBatch{l.poll()}
	}
	return l.batches[0].start()
}

// poll makes a batch of the next records (STREAM-8), and passes over those that no filter wants.
func (l *lane) poll() *streamBatch {
	m, d := l.mapping, l.mapping.d
	limit := d.batchLimit(m.BatchSize)
	if d.choices.ShortBatches {
		limit = 1 + d.dice.IntN(min(limit, len(l.fresh)))
	}
	b, size := &streamBatch{lane: l, dueAt: d.now}, len(payloadOf(nil))
	for ; len(l.fresh) > 0 && len(b.records) < limit; l.fresh = l.fresh[1:] {
		next := l.fresh[0]
		if !m.stream.passes(next.streamRecord, m.filters) {
			m.report(ledger.Event{Kind: ledger.Unmatched, Rule: "STREAM-22", Detail: "no filter of the mapping matches"}, next)
			continue
		}
		if size += len(next.json) + len(","); size > maxBatchBytes && len(b.records) > 0 {
			break
		}
		b.records = append(b.records, next)
	}
	return b
}

// restart makes the lane read on from its checkpoint, as it does after its mapping has changed. A batch
// that is running goes on as it is.
func (l *lane) restart() {
	kept := 0
	if l.running {
		kept = 1
	}
	for _, b := range slices.Backward(l.batches[kept:]) {
		l.fresh = slices.Concat(b.records, l.fresh)
	}
	l.batches = l.batches[:kept]
}

func (m *streamMapping) report(e ledger.Event, about ...*cursor) {
	e.Resource, e.Function = cmp.Or(e.Resource, m.stream.id), m.function.id
	for _, c := range about {
		m.d.report(e, c.describe())
	}
}

func (c *cursor) describe() backend.Message {
	m := c.streamRecord.describe()
	m.ReceiveCount = c.deliveries
	return m
}

func (m *streamMapping) expiry(c *cursor) time.Time { return c.since.Add(m.stream.retention) }

// nextExpiry returns when retention next takes a record that waits, or that a pointer names.
func (m *streamMapping) nextExpiry() (at time.Time) {
	for _, l := range m.lanes {
		switch {
		case l.running:
		case len(l.batches) > 0:
			at = backend.Sooner(at, m.expiry(l.batches[0].records[0]))
		case len(l.fresh) > 0:
			at = backend.Sooner(at, m.expiry(l.fresh[0]))
		}
	}
	for _, x := range m.discards {
		at = backend.Sooner(at, x.expiry(x.records[0]))
	}
	return at
}

// passTime loses the records that have expired. They reach no destination (STREAM-24).
func (m *streamMapping) passTime() {
	unexpired := func(records []*cursor) []*cursor {
		for len(records) > 0 && !m.expiry(records[0]).After(m.d.now) {
			why := fmt.Sprintf("the stream's retention of %s ran out before the record was handled", m.stream.retention)
			m.report(ledger.Event{Kind: ledger.Dropped, Rule: "STREAM-9", Detail: why}, records[0])
			records = records[1:]
		}
		return records
	}
	for _, l := range m.lanes {
		if l.running {
			continue
		}
		l.batches = slices.DeleteFunc(l.batches, func(b *streamBatch) bool {
			b.records = unexpired(b.records)
			return len(b.records) == 0
		})
		l.fresh = unexpired(l.fresh)
	}
	for _, x := range slices.Clone(m.discards) {
		x.passTime()
	}
}

// hold lists the records that wait or run, and those that can be read back.
func (m *streamMapping) hold(all map[int64]backend.Held) {
	for i, l := range m.lanes {
		add := func(records []*cursor, block *backend.Block) {
			for _, c := range records {
				all[c.turn] = backend.Held{
					Message: c.describe(), Place: m.stream.id, Function: m.function.id, Since: backend.Sooner(c.since, m.d.now),
					Line: fmt.Sprint(m.uuid, i), Block: block,
				}
			}
		}
		for _, b := range slices.Concat(l.batches, l.repeats) {
			add(b.records, b.block())
		}
		add(l.fresh, nil)
	}
	for _, x := range m.discards {
		x.hold(all)
	}
}
