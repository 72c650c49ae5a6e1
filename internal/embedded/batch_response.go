package embedded

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/aftermath/aftermath/internal/plain"
)

// failures says, for each record of a batch whose invocation succeeded, whether it is to be kept.
func (b *batch) failures(response []byte) []bool {
	m := b.mapping
	failed := make([]bool, len(b.records))
	if !m.PartialResponses { // ESM-9
		return failed
	}
	named, ok := namedFailures(response, m.d.reads(oddResponseFails))
	known, stopped := map[string]bool{}, map[string]bool{}
	for i, r := range b.records {
		if named[r.id] {
			known[r.id], stopped[r.group] = true, true
		}
		// ESM-10. Nothing protects the records behind a failure in a FIFO group (ESM-15).
		failed[i] = named[r.id] || m.queue.FIFO && stopped[r.group] && m.d.reads(followersAreKept)
	}
	if !ok || len(known) < len(named) { // ESM-12
		return slices.Repeat([]bool{true}, len(failed))
	}
	return failed
}

// namedFailures reads a partial batch response, and is not ok when it fails the whole batch. It avoids
// struct tags, which would match keys in any case.
func namedFailures(response []byte, oddFails bool) (named map[string]bool, ok bool) {
	if len(bytes.TrimSpace(response)) == 0 { // ESM-13
		return nil, !oddFails
	}
	if !json.Valid(response) { // ESM-12
		return nil, false
	}
	decoded := plain.Value(response)
	object, isObject := decoded.(map[string]any)
	value, hasKey := object["batchItemFailures"]
	switch {
	case decoded == nil, isObject && len(object) == 0, hasKey && value == nil: // ESM-11
		return nil, true
	case !hasKey: // ESM-13
		return nil, !oddFails
	}
	list, ok := value.([]any)
	named = map[string]bool{}
	for _, entry := range list {
		fields, _ := entry.(map[string]any)
		id, _ := fields["itemIdentifier"].(string)
		if id == "" || named[id] && oddFails {
			return nil, false
		}
		named[id] = true
	}
	return named, ok
}
