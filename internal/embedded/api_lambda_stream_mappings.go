package embedded

import (
	"cmp"
	"slices"
	"time"

	"github.com/aftermath/aftermath/stack"
)

// noLimit is how the API says that retries or age are not limited (STREAM-8).
const noLimit = -1

// streamSettings are the parameters of a mapping that only a stream's takes.
type streamSettings struct {
	BisectBatchOnFunctionError                      *bool
	MaximumRetryAttempts, MaximumRecordAgeInSeconds *int
	ParallelizationFactor, TumblingWindowInSeconds  *int
	DestinationConfig                               *struct{ OnFailure struct{ Destination string } }
}

// changedStream returns the mapping's settings with those of the input.
func (in mappingInput) changedStream(s stack.StreamMapping) stack.StreamMapping {
	shared := in.changed(stack.Mapping{
		Disabled: s.Disabled, BatchSize: s.BatchSize, Window: s.Window, PartialResponses: s.PartialResponses, Filters: s.Filters,
	})
	s.Disabled, s.BatchSize, s.Window = shared.Disabled, shared.BatchSize, shared.Window
	s.PartialResponses, s.Filters = shared.PartialResponses, shared.Filters
	s.Bisect = valueOr(in.BisectBatchOnFunctionError, s.Bisect)
	s.Parallelization = valueOr(in.ParallelizationFactor, s.Parallelization)
	if s.Retries = cmp.Or(in.MaximumRetryAttempts, s.Retries); valueOr(s.Retries, noLimit) == noLimit {
		s.Retries = nil
	}
	if s.MaxAge = seconds(valueOr(in.MaximumRecordAgeInSeconds, wholeSeconds(s.MaxAge))); s.MaxAge == seconds(noLimit) {
		s.MaxAge = 0
	}
	return s
}

// check follows STREAM-8.
func (m *streamMapping) check(in mappingInput, s stack.StreamMapping) error {
	switch {
	case valueOr(in.TumblingWindowInSeconds, 0) != 0:
		return unsupported("tumbling windows (TumblingWindowInSeconds)")
	case in.ScalingConfig != nil:
		return invalidValue("ScalingConfig is for queues only.")
	case s.Parallelization != m.Parallelization && slices.ContainsFunc(m.lanes, (*lane).occupied):
		return unsupported("a change of ParallelizationFactor while records wait")
	}
	return cmp.Or(
		between("BatchSize", s.BatchSize, 1, 10_000), between("MaximumBatchingWindowInSeconds", wholeSeconds(s.Window), 0, 300),
		between("MaximumRetryAttempts", valueOr(s.Retries, 0), 0, 10_000), between("ParallelizationFactor", s.Parallelization, 1, 10),
		between("MaximumRecordAgeInSeconds", wholeSeconds(cmp.Or(s.MaxAge, time.Minute)), 60, 604_800),
	)
}

func (l *lane) occupied() bool { return len(l.batches)+len(l.repeats)+len(l.fresh) > 0 }

func (m *streamMapping) identity() mappingIdentity {
	return mappingIdentity{m.uuid, m.stream.arn, m.function}
}

func (m *streamMapping) change(in mappingInput) (object, error) {
	settings, onFailure := in.changedStream(m.StreamMapping), m.onFailure
	f, filters, err := in.resolve(m.function, settings.Filters, "data")
	if err := cmp.Or(err, m.check(in, settings)); err != nil {
		return nil, err
	}
	if in.DestinationConfig != nil {
		onFailure = route{arn: in.DestinationConfig.OnFailure.Destination}
		if err := m.checkDestination(onFailure); err != nil {
			return nil, invalidValue("%s cannot be the destination: %v", onFailure.arn, err)
		}
	}
	m.StreamMapping, m.function, m.filters, m.onFailure, m.modified = settings, f, filters, onFailure, m.d.now
	for _, l := range m.lanes {
		l.restart()
	}
	return m.summary(), nil
}

func (m *streamMapping) summary() object {
	o := m.identity().summary(m.modified, stack.Mapping{
		Disabled: m.Disabled, BatchSize: m.BatchSize, Window: m.Window, PartialResponses: m.PartialResponses, Filters: m.Filters,
	})
	o["StartingPosition"], o["BisectBatchOnFunctionError"], o["ParallelizationFactor"] = m.StartingPosition, m.Bisect, m.Parallelization
	o["MaximumRetryAttempts"], o["MaximumRecordAgeInSeconds"] = valueOr(m.Retries, noLimit), cmp.Or(wholeSeconds(m.MaxAge), noLimit)
	o["DestinationConfig"] = object{"OnFailure": withoutEmpty(object{"Destination": m.onFailure.arn})}
	return withoutEmpty(o)
}

// createStreamMapping starts at once, so LATEST misses only what came before (STREAM-10).
func (c *apiCall) createStreamMapping(in newMappingInput, s *stream, f *function) (object, error) {
	after, err := s.startingAt(in.StartingPosition, in.StartingPositionTimestamp)
	if err != nil {
		return nil, err
	}
	m := c.newStreamMapping(stack.StreamMapping{StartingPosition: in.StartingPosition}, s, f)
	output, err := m.change(in.mappingInput)
	if err != nil {
		return nil, err
	}
	c.streamMappings = append(c.streamMappings, m)
	for _, r := range s.retained() {
		if r.seq > after {
			m.enqueue(r)
		}
	}
	return output, nil
}

// remove forgets the mapping's position. The records stay in the stream, for a new mapping to read.
func (m *streamMapping) remove() { m.d.streamMappings = without(m.d.streamMappings, m) }
