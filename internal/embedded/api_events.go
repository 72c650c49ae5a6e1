package embedded

var eventsOperations = map[string]operation{
	"PutEvents": with((*call).putEvents),
}

type eventEntry struct {
	Source, DetailType, Detail, EventBusName, TraceHeader string
	Resources                                             []string
	Time                                                  *epoch
}

// size is what an entry counts for against the limit of EB-1.
func (e eventEntry) size() int {
	const timeBytes = 14
	n := len(e.Source) + len(e.DetailType) + len(e.Detail)
	for _, r := range e.Resources {
		n += len(r)
	}
	if e.Time != nil {
		n += timeBytes
	}
	return n
}

func (c *call) putEvents(in struct{ Entries []eventEntry }) (object, error) {
	size := 0
	for _, e := range in.Entries {
		size += e.size()
	}
	switch { // EB-1
	case len(in.Entries) == 0 || len(in.Entries) > maxBatchEntries:
		return nil, validation("PutEvents takes from 1 to %d entries.", maxBatchEntries)
	case size >= maxPutEventsBytes:
		return nil, errEventsTooLarge
	}
	results, failures := make([]object, len(in.Entries)), 0
	for i, given := range in.Entries {
		if err := checkEntry(given.Source, given.DetailType, given.Detail); err != nil { // EB-2
			results[i] = object{"ErrorCode": asAPIError(err).code, "ErrorMessage": err.Error()}
			failures++
			continue
		}
		at := c.now
		if given.Time != nil {
			at = given.Time.time()
		}
		e := c.newEvent(given.Source, given.DetailType, []byte(given.Detail), given.Resources, at)
		if b := c.busNamed(given.EventBusName); b != nil { // EB-4
			b.put(e, lineage{origin: e.ID}, nil)
		}
		results[i] = object{"EventId": e.ID}
	}
	return object{"FailedEntryCount": failures, "Entries": results}, nil
}
