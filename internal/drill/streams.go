package drill

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/stack"
)

// What is particular to a stream: the settings of its mapping, and where its failed records land.

// STREAM-8
const (
	mostStreamRetries = 10_000
	oldestRecord      = 7 * 24 * time.Hour
)

// forStream is true when the step sets something that only a stream's mapping has.
func (a *updateMapping) forStream() bool {
	return a.MaxRetries != nil || a.MaxRecordAge != 0 || a.Bisect != nil || a.OnFailure != ""
}

func (a *updateMapping) streamChanges() (changes []string) {
	if a.MaxRetries != nil {
		changes = append(changes, fmt.Sprint("a retry limit of ", *a.MaxRetries))
	}
	if a.MaxRecordAge != 0 {
		changes = append(changes, "a maximum record age of "+span(a.MaxRecordAge))
	}
	if a.Bisect != nil {
		changes = append(changes, map[bool]string{true: "bisecting", false: "no bisecting"}[*a.Bisect])
	}
	if a.OnFailure != "" {
		changes = append(changes, "failures to "+a.OnFailure)
	}
	return changes
}

func (a *updateMapping) checkStream(p keyPath, s stack.Stack) error {
	var read []string
	for _, m := range s.StreamMappings {
		read = append(read, m.Stream)
	}
	switch err := p.at("stream").oneOf("stream with a mapping called", a.Stream, read); {
	case err != nil:
		return err
	case a.Queue != "" || a.MaxConcurrency != nil:
		return p.at("stream").errorf("queue and maxConcurrency cannot go with stream")
	case a.Enabled == nil && a.BatchSize == nil && !a.forStream():
		return p.errorf("updateMapping needs enabled, batchSize, maxRetries, maxRecordAge, bisect or onFailure")
	case a.MaxRecordAge != 0 && (a.MaxRecordAge < time.Minute || a.MaxRecordAge > oldestRecord):
		return p.at("maxRecordAge").errorf("maxRecordAge must be between 1m and %s", span(oldestRecord))
	case a.OnFailure != "" && !slices.Contains(destinations(s), a.OnFailure):
		return p.at("onFailure").oneOf("queue, topic or bucket", a.OnFailure, destinations(s))
	}
	return cmp.Or(
		p.between("maxRetries", *cmp.Or(a.MaxRetries, new(0)), 0, mostStreamRetries),
		p.between("batchSize", *cmp.Or(a.BatchSize, new(1)), 1, largestBatch),
	)
}

func destinations(s stack.Stack) []string {
	return slices.Concat(ids(s.Queues), ids(s.Topics), ids(s.Buckets))
}

// addStreamSettings words the step for Lambda's API.
func (a *updateMapping) addStreamSettings(input object, s stack.Stack) {
	if a.MaxRetries != nil {
		input["MaximumRetryAttempts"] = *a.MaxRetries
	}
	if a.MaxRecordAge != 0 {
		input["MaximumRecordAgeInSeconds"] = int(a.MaxRecordAge.Seconds())
	}
	if a.Bisect != nil {
		input["BisectBatchOnFunctionError"] = *a.Bisect
	}
	if a.OnFailure != "" {
		input["DestinationConfig"] = object{"OnFailure": object{"Destination": arnOf(s, a.OnFailure)}}
	}
}

func (a *updateMapping) planStream(p *planner) {
	switch {
	case a.Enabled != nil && !*a.Enabled:
		p.say("Records wait in %s and use up no retries, until they expire after %s (STREAM-10).",
			a.Stream, span(p.stack.StreamRetention(a.Stream)))
		p.strand(mappingOff+a.Stream, "updateMapping with enabled: true")
	case a.Enabled != nil:
		p.say("%s is read on from where it stopped.", a.Stream)
		p.collect(mappingOff + a.Stream)
	}
	p.stack.StreamMappings = slices.Clone(p.stack.StreamMappings)
	for i := range p.stack.StreamMappings {
		if m := &p.stack.StreamMappings[i]; m.Stream == a.Stream && (a.forStream() || a.BatchSize != nil) {
			m.Retries, m.MaxAge = cmp.Or(a.MaxRetries, m.Retries), cmp.Or(a.MaxRecordAge, m.MaxAge)
			m.Bisect, m.BatchSize = *cmp.Or(a.Bisect, &m.Bisect), *cmp.Or(a.BatchSize, &m.BatchSize)
			m.OnFailure = cmp.Or(stack.Destination{To: a.OnFailure}, m.OnFailure)
			p.streamFailure(*m)
		}
	}
}

func (p *planner) streamsOf(f *stack.Function) []stack.StreamMapping {
	return slices.DeleteFunc(slices.Clone(p.stack.StreamMappings), func(m stack.StreamMapping) bool { return m.Function != f.ID })
}

func (p *planner) streamFailure(m stack.StreamMapping) {
	retention := span(p.stack.StreamRetention(m.Stream))
	if !p.stack.GivesUp(m) {
		p.say("A record that %s fails blocks its shard of %s until it expires after %s. Then it is LOST (STREAM-11).",
			m.Function, m.Stream, retention)
		p.say("Back by: a fix before then, or updateMapping with maxRetries and onFailure to keep it.")
		return
	}
	how := fmt.Sprintf("A record that %s fails blocks its shard of %s until it is %s old", m.Function, m.Stream, span(m.MaxAge))
	if m.Retries != nil {
		how = fmt.Sprintf("A record that %s fails blocks its shard of %s for %s", m.Function, m.Stream, draw.Count(*m.Retries+1, "attempt"))
	}
	if m.BatchSize > 1 && (!m.Bisect || m.PartialResponses) {
		p.say("Healthy records of its batch may be discarded with it (STREAM-15, STREAM-16).")
	}
	switch to := m.OnFailure.To; {
	case to == "" || m.OnFailure.Denied:
		p.lose(how + ", finds no on-failure destination that takes it")
	case p.stack.Bucket(to) != nil:
		p.say("%s, and lands in %s.", how, to)
		p.strand(heldIn+to, "a redrive of "+to)
	default:
		p.say("%s, and a pointer to it lands in %s (STREAM-19).", how, to)
		p.strand(heldIn+to, "a redrive of "+to+" within "+retention+", after which the pointer leads to nothing")
	}
}

// arnOf returns the ARN of a mapping's source or destination.
func arnOf(s stack.Stack, id string) string {
	switch {
	case s.Table(id) != nil:
		return s.Table(id).StreamARN()
	case s.Stream(id) != nil:
		return s.Stream(id).ARN()
	case s.Topic(id) != nil:
		return s.Topic(id).ARN()
	case s.Bucket(id) != nil:
		return s.Bucket(id).ARN()
	}
	return s.Queue(id).ARN()
}

// polled returns the queues and streams that the template's enabled mappings read.
func polled(s stack.Stack) (sources []string) {
	for _, m := range s.Mappings {
		if !m.Disabled {
			sources = append(sources, m.Queue)
		}
	}
	for _, m := range s.StreamMappings {
		if !m.Disabled {
			sources = append(sources, m.Stream)
		}
	}
	return sources
}
