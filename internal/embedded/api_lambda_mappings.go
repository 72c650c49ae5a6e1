package embedded

import (
	"cmp"
	"net/http"
	"slices"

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
	case len(s.Filters) > maxFilters:
		return invalidValue("A mapping takes at most %d filters.", maxFilters)
	}
	return cmp.Or(
		between("BatchSize", s.BatchSize, 1, 10_000), between("MaximumBatchingWindowInSeconds", wholeSeconds(s.Window), 0, 300), // ESM-4
		between("MaximumConcurrency", cmp.Or(s.MaxConcurrency, fewestPollers), fewestPollers, 1000), // ESM-23
	)
}

func (m *mapping) change(in mappingInput) (object, error) {
	f, err := m.d.functionNamed(cmp.Or(in.FunctionName, m.function.name))
	if err != nil {
		return nil, err
	}
	if types := valueOr(in.FunctionResponseTypes, nil); slices.ContainsFunc(types, func(t string) bool { return t != partialResponses }) {
		return nil, validation("FunctionResponseTypes can only hold %s.", partialResponses)
	}
	settings := in.changed(m.Mapping)
	if err := checkMapping(settings, m.queue, f); err != nil {
		return nil, err
	}
	filters, err := compileFilters(settings.Filters)
	if err != nil {
		return nil, invalidValue("Invalid filter pattern definition: %v", err)
	}
	m.Mapping, m.function, m.filters, m.modified = settings, f, filters, m.d.now
	return m.summary(), nil
}

func (m *mapping) summary() object {
	state, responseTypes := "Enabled", []string{}
	if m.Disabled {
		state = "Disabled"
	}
	if m.PartialResponses {
		responseTypes = []string{partialResponses}
	}
	var criteria filterCriteria
	for _, text := range m.Filters {
		criteria.Filters = append(criteria.Filters, filterPattern{text})
	}
	return withoutEmpty(object{
		"UUID": m.uuid, "EventSourceArn": m.queue.arn, "FunctionArn": m.function.arn, "LastModified": epochOf(m.modified),
		"EventSourceMappingArn": "arn:aws:lambda:" + stack.Region + ":" + stack.Account + ":event-source-mapping:" + m.uuid,
		"State":                 state, "StateTransitionReason": "USER_INITIATED", "FunctionResponseTypes": responseTypes,
		"BatchSize": m.BatchSize, "MaximumBatchingWindowInSeconds": wholeSeconds(m.Window),
		"FilterCriteria": when(len(m.Filters) > 0, criteria),
		"ScalingConfig":  when(m.MaxConcurrency > 0, object{"MaximumConcurrency": m.MaxConcurrency}),
	})
}

func (c *call) createMapping(in struct {
	mappingInput
	EventSourceARN string
},
) (object, error) {
	f, err := c.functionNamed(in.FunctionName)
	q, exists := c.byARN[in.EventSourceARN].(*queue)
	switch {
	case err != nil:
		return nil, err
	case serviceOf(in.EventSourceARN) != "sqs":
		return nil, unsupported("the event source %q: use a queue", in.EventSourceARN)
	case !exists:
		return nil, invalidValue("The queue %s does not exist.", in.EventSourceARN)
	}
	if old := first(c.mappings, func(m *mapping) bool { return m.queue == q && m.function == f }); old != nil {
		return nil, &apiError{
			status: http.StatusConflict, code: "ResourceConflictException",
			message: "An event source mapping of this queue and function already exists. Please update or delete the existing mapping with UUID " + old.uuid,
		}
	}
	m := c.newMapping(stack.Mapping{}, q, f)
	output, err := m.change(in.mappingInput)
	if err == nil {
		c.mappings = append(c.mappings, m)
	}
	return output, err
}

func (d *deployment) mappingWith(uuid string) (*mapping, error) {
	if m := first(d.mappings, func(m *mapping) bool { return m.uuid == uuid }); m != nil {
		return m, nil
	}
	return nil, notFound("ResourceNotFoundException", "The resource you requested does not exist.")
}

func (c *call) getMapping(in struct{ UUID string }) (object, error) {
	m, err := c.mappingWith(in.UUID)
	if err != nil {
		return nil, err
	}
	return m.summary(), nil
}

func (c *call) updateMapping(in mappingInput) (object, error) {
	m, err := c.mappingWith(in.UUID)
	if err != nil {
		return nil, err
	}
	return m.change(in)
}

func (c *call) deleteMapping(in struct{ UUID string }) (object, error) {
	m, err := c.mappingWith(in.UUID)
	if err != nil {
		return nil, err
	}
	c.mappings = without(c.mappings, m)
	output := m.summary()
	output["State"] = "Deleting"
	return output, nil
}

func (c *call) listMappings(in struct {
	markerInput
	FunctionName, EventSourceARN string
},
) (object, error) {
	shown, next := page(c.mappings, func(m *mapping) string { return m.uuid }, in.Marker, in.MaxItems, func(m *mapping) any {
		ofFunction := functionARN(cmp.Or(in.FunctionName, m.function.name)) == m.function.arn
		return when(ofFunction && cmp.Or(in.EventSourceARN, m.queue.arn) == m.queue.arn, m.summary())
	})
	return withoutEmpty(object{"EventSourceMappings": shown, "NextMarker": next}), nil
}
