// Package embedded simulates SQS, SNS, EventBridge, streams, S3's notifications and Lambda's delivery on
// a virtual clock. It starts no goroutine, and the seed and the calls made decide all that it does. The
// rule ids in its comments are explained in docs/aws-rules.md.
package embedded

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/stack"
)

func init() {
	backend.Register(backend.Embedded, func(context.Context) (backend.Backend, error) { return New(), nil })
}

// The other readings of the unspecified rules.
const (
	staleHandleDeletes      = "SQS-10"
	deadLetterWithoutPoll   = "SQS-13"
	windowLastsTwenty       = "ESM-7"
	oddResponseFails        = "ESM-13"
	followersAreKept        = "ESM-15"
	throttledBatchWaits     = "ESM-21"
	windowExtendsVisibility = "ESM-26"
	doomedEventEndsAtOnce   = "ASYNC-10"
	largeRecordLosesPayload = "ASYNC-17"
	zeroStopsEverything     = "CONC-5"
	archiveLags             = "EB-12"
	replayChangesID         = "EB-19"
	deniedQueueIsMissing    = "EB-24"
	restStartsAfresh        = "STREAM-16"
)

// Alternatives are the unspecified rules whose other reading backend.Choices can ask for.
var Alternatives = []string{
	staleHandleDeletes, deadLetterWithoutPoll, windowLastsTwenty, oddResponseFails, followersAreKept,
	throttledBatchWaits, windowExtendsVisibility, doomedEventEndsAtOnce, largeRecordLosesPayload,
	zeroStopsEverything, archiveLags, replayChangesID, deniedQueueIsMissing, restStartsAfresh,
}

// AlternativesFor leaves out the rule about streams where there are none.
func AlternativesFor(s stack.Stack) []string {
	if len(s.StreamMappings) == 0 {
		return without(slices.Clone(Alternatives), restStartsAfresh)
	}
	return Alternatives
}

type simulator struct{}

// New returns the embedded backend.
func New() backend.Backend { return simulator{} }

func (simulator) Lacks(backend.Capability) string { return "" }

func (simulator) Close() error { return nil }

func (simulator) Deploy(_ context.Context, s stack.Stack, setup backend.Setup) (backend.Deployment, error) {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], uint64(setup.Seed))
	d := &deployment{
		clock:    setup.Clock,
		observer: setup.Observer,
		now:      setup.Clock.Now(),
		ids:      rand.NewChaCha8(key),
		dice:     rand.New(rand.NewPCG(uint64(setup.Seed), 0)),
		byID:     map[string]receiver{},
		byARN:    map[string]receiver{},
		agenda:   newHeap(taskBefore, func(t *task) *int { return &t.slot }),
		parked:   map[int64]*parkedCopy{},
		retrying: map[int64]*delivery{},
	}
	d.createReceivers(s)
	if err := d.connect(s); err != nil {
		return nil, err
	}
	return d, nil
}

// createReceivers comes before connect, because resources refer to each other in any order.
func (d *deployment) createReceivers(s stack.Stack) {
	for _, q := range s.Queues {
		d.addQueue(newQueueSettings(q))
	}
	for _, f := range s.Functions {
		d.addFunction(f)
	}
	for _, t := range s.Topics {
		d.addTopic(t)
	}
	for _, b := range s.Buses {
		d.addBus(b)
	}
	if d.busNamed(stack.DefaultBus) == nil {
		d.addBus(stack.Bus{Resource: stack.Resource{ID: stack.DefaultBus}})
	}
	for _, b := range s.Buckets {
		d.addBucket(b)
	}
	for _, stream := range s.Streams {
		d.addKinesisStream(stream)
	}
	for _, t := range s.Tables {
		if t.StreamView != "" {
			d.addTableStream(t)
		}
	}
}

func (d *deployment) connect(s stack.Stack) error {
	for i, q := range s.Queues {
		d.queues[i].deadLetter = d.routeTo(stack.Destination{To: q.DeadLetter})
	}
	for i, spec := range s.Functions {
		f := d.functions[i]
		f.deadLetter = d.routeTo(spec.Async.DeadLetter)
		f.onFailure = d.routeTo(spec.Async.OnFailure)
		f.onSuccess = d.routeTo(spec.Async.OnSuccess)
	}
	for _, m := range s.Mappings {
		if err := d.addMapping(m); err != nil {
			return fmt.Errorf("mapping %s: %w", m.ID, err)
		}
	}
	for _, m := range s.StreamMappings {
		if err := d.addStreamMapping(m); err != nil {
			return fmt.Errorf("mapping %s: %w", m.ID, err)
		}
	}
	for _, b := range s.Buckets {
		if err := d.checkNotifications(b); err != nil {
			return fmt.Errorf("bucket %s: %w", b.ID, err)
		}
	}
	for i, t := range s.Topics {
		for _, spec := range t.Subscriptions {
			sub := d.topics[i].newSubscription(d.routeTo(spec.Destination))
			sub.deadLetter, sub.raw, sub.filterBody = d.routeTo(spec.DeadLetter), spec.Raw, spec.FilterBody
			if err := sub.filter.set(spec.Filter); err != nil {
				return fmt.Errorf("topic %s: filter policy for %s: %w", t.ID, spec.To, err)
			}
			d.topics[i].subscriptions = append(d.topics[i].subscriptions, sub)
		}
	}
	for _, r := range s.Rules {
		if err := d.addRule(r); err != nil {
			return fmt.Errorf("rule %s: %w", r.ID, err)
		}
	}
	for _, a := range s.Archives {
		b, err := find[*bus](d, "bus", a.Bus)
		if err == nil {
			_, err = b.addArchive(a)
		}
		if err != nil {
			return fmt.Errorf("archive %s: %w", a.ID, err)
		}
	}
	return nil
}
