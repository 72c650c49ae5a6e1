package embedded

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/aftermath/aftermath/stack"
)

const partialResponses = "ReportBatchItemFailures"

type filterCriteria struct{ Filters []filterPattern }

type filterPattern struct{ Pattern string }

type mappingInput struct {
	UUID, FunctionName                        string
	Enabled                                   *bool
	BatchSize, MaximumBatchingWindowInSeconds *int
	FunctionResponseTypes                     *[]string
	FilterCriteria                            *filterCriteria
	ScalingConfig                             *struct{ MaximumConcurrency int }
	streamSettings
}

// changed returns the mapping's settings with those of the input.
func (in mappingInput) changed(s stack.Mapping) stack.Mapping {
	s.Disabled = !valueOr(in.Enabled, !s.Disabled)
	s.BatchSize = valueOr(in.BatchSize, s.BatchSize)
	s.Window = seconds(valueOr(in.MaximumBatchingWindowInSeconds, wholeSeconds(s.Window)))
	if in.FunctionResponseTypes != nil {
		s.PartialResponses = slices.Contains(*in.FunctionResponseTypes, partialResponses)
	}
	if in.FilterCriteria != nil {
		s.Filters = nil
		for _, f := range in.FilterCriteria.Filters {
			s.Filters = append(s.Filters, f.Pattern)
		}
	}
	if in.ScalingConfig != nil {
		s.MaxConcurrency = in.ScalingConfig.MaximumConcurrency
	}
	return s
}

func checkMapping(s stack.Mapping, q *queue, f *function) error {
	switch {
	case q.FIFO && (s.BatchSize > maxBatchEntries || s.Window > 0): // ESM-4
		return invalidValue("A FIFO queue takes a batch size of at most 10, and no batching window")
	case s.BatchSize > maxBatchEntries && s.Window == 0: // ESM-5
		return invalidValue("Maximum batch window in seconds must be greater than 0 if maximum batch size is greater than 10")
	case f.Timeout > q.Visibility: // ESM-24
		return invalidValue("Queue visibility timeout: %.0f seconds is less than Function timeout: %.0f seconds", q.Visibility.Seconds(), f.Timeout.Seconds())
	}
	return cmp.Or(
		between("BatchSize", s.BatchSize, 1, 10_000), between("MaximumBatchingWindowInSeconds", wholeSeconds(s.Window), 0, 300), // ESM-4
		between("MaximumConcurrency", cmp.Or(s.MaxConcurrency, fewestPollers), fewestPollers, 1000), // ESM-23
	)
}

// managedMapping is a mapping of any source, as the API sees it.
type managedMapping interface {
	identity() mappingIdentity
	change(mappingInput) (object, error)
	summary() object
	remove()
}

type mappingIdentity struct {
	uuid, sourceARN string
	function        *function
}

func (d *deployment) managedMappings() (all []managedMapping) {
	for _, m := range d.mappings {
		all = append(all, m)
	}
	for _, m := range d.streamMappings {
		all = append(all, m)
	}
	return all
}

// resolve checks what every source takes, and returns the function and the filters that a mapping is to have.
func (in mappingInput) resolve(current *function, patterns []string, field string) (*function, recordFilters, error) {
	f, err := current.d.functionNamed(cmp.Or(in.FunctionName, current.name))
	if err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(valueOr(in.FunctionResponseTypes, nil), func(t string) bool { return t != partialResponses }) {
		return nil, nil, validation("FunctionResponseTypes can only hold %s.", partialResponses)
	}
	if len(patterns) > maxFilters {
		return nil, nil, invalidValue("A mapping takes at most %d filters.", maxFilters)
	}
	filters, err := compileFilters(patterns, field)
	if err != nil {
		return nil, nil, invalidValue("Invalid filter pattern definition: %v", err)
	}
	return f, filters, nil
}

// summary has the settings that every source takes.
func (id mappingIdentity) summary(modified time.Time, s stack.Mapping) object {
	state, responseTypes := "Enabled", []string{}
	if s.Disabled {
		state = "Disabled"
	}
	if s.PartialResponses {
		responseTypes = []string{partialResponses}
	}
	var criteria filterCriteria
	for _, text := range s.Filters {
		criteria.Filters = append(criteria.Filters, filterPattern{text})
	}
	return withoutEmpty(object{
		"UUID": id.uuid, "EventSourceArn": id.sourceARN, "FunctionArn": id.function.arn, "LastModified": epochOf(modified),
		"EventSourceMappingArn": "arn:aws:lambda:" + stack.Region + ":" + stack.Account + ":event-source-mapping:" + id.uuid,
		"State":                 state, "StateTransitionReason": "USER_INITIATED", "FunctionResponseTypes": responseTypes,
		"BatchSize": s.BatchSize, "MaximumBatchingWindowInSeconds": wholeSeconds(s.Window),
		"FilterCriteria": when(len(s.Filters) > 0, criteria),
		"ScalingConfig":  when(s.MaxConcurrency > 0, object{"MaximumConcurrency": s.MaxConcurrency}),
	})
}

func (m *mapping) identity() mappingIdentity { return mappingIdentity{m.uuid, m.queue.arn, m.function} }

func (m *mapping) change(in mappingInput) (object, error) {
	if in.streamSettings != (streamSettings{}) {
		return nil, invalidValue("Retries, record age, bisecting, parallelization and destinations are for streams only.")
	}
	settings := in.changed(m.Mapping)
	f, filters, err := in.resolve(m.function, settings.Filters, "body")
	if err != nil {
		return nil, err
	}
	if err := checkMapping(settings, m.queue, f); err != nil {
		return nil, err
	}
	m.Mapping, m.function, m.filters, m.modified = settings, f, filters, m.d.now
	return m.summary(), nil
}

func (m *mapping) summary() object { return m.identity().summary(m.modified, m.Mapping) }

func (m *mapping) remove() { m.d.mappings = without(m.d.mappings, m) }

type newMappingInput struct {
	mappingInput
	EventSourceARN, StartingPosition string
	StartingPositionTimestamp        epoch
}

func (c *apiCall) createMapping(in newMappingInput) (object, error) {
	f, err := c.functionNamed(in.FunctionName)
	if err != nil {
		return nil, err
	}
	for _, old := range c.managedMappings() {
		if id := old.identity(); id.sourceARN == in.EventSourceARN && id.function == f {
			return nil, &apiError{
				status: http.StatusConflict, code: "ResourceConflictException",
				message: "An event source mapping of this source and function already exists. " +
					"Please update or delete the existing mapping with UUID " + id.uuid,
			}
		}
	}
	switch source := c.byARN[in.EventSourceARN].(type) {
	case *queue:
		return c.createQueueMapping(in, source, f)
	case *stream:
		return c.createStreamMapping(in, source, f)
	}
	if !slices.Contains([]string{"sqs", "kinesis", "dynamodb"}, serviceOf(in.EventSourceARN)) {
		return nil, unsupported("the event source %q: use a queue or a stream", in.EventSourceARN)
	}
	return nil, invalidValue("The event source %s does not exist.", in.EventSourceARN)
}

func (c *apiCall) createQueueMapping(in newMappingInput, q *queue, f *function) (object, error) {
	if in.StartingPosition != "" {
		return nil, invalidValue("StartingPosition is for streams only.")
	}
	m := c.newMapping(stack.Mapping{}, q, f)
	output, err := m.change(in.mappingInput)
	if err == nil {
		c.mappings = append(c.mappings, m)
	}
	return output, err
}

func (d *deployment) mappingWith(uuid string) (managedMapping, error) {
	for _, m := range d.managedMappings() {
		if m.identity().uuid == uuid {
			return m, nil
		}
	}
	return nil, notFound("ResourceNotFoundException", "The resource you requested does not exist.")
}

func (c *apiCall) getMapping(in struct{ UUID string }) (object, error) {
	m, err := c.mappingWith(in.UUID)
	if err != nil {
		return nil, err
	}
	return m.summary(), nil
}

func (c *apiCall) updateMapping(in mappingInput) (object, error) {
	m, err := c.mappingWith(in.UUID)
	if err != nil {
		return nil, err
	}
	return m.change(in)
}

func (c *apiCall) deleteMapping(in struct{ UUID string }) (object, error) {
	m, err := c.mappingWith(in.UUID)
	if err != nil {
		return nil, err
	}
	m.remove()
	output := m.summary()
	output["State"] = "Deleting"
	return output, nil
}

func (c *apiCall) listMappings(in struct {
	markerInput
	FunctionName, EventSourceARN string
},
) (object, error) {
	uuid := func(m managedMapping) string { return m.identity().uuid }
	shown, next := page(c.managedMappings(), uuid, in.Marker, in.MaxItems, func(m managedMapping) any {
		id := m.identity()
		ofFunction := functionARN(cmp.Or(in.FunctionName, id.function.name)) == id.function.arn
		return when(ofFunction && cmp.Or(in.EventSourceARN, id.sourceARN) == id.sourceARN, m.summary())
	})
	return withoutEmpty(object{"EventSourceMappings": shown, "NextMarker": next}), nil
}
