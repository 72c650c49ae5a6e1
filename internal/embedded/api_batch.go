package embedded

import "regexp"

const maxBatchEntries = 10 // SQS-18, SNS-1, EB-1

var batchEntryID = regexp.MustCompile(`^[\w-]{1,80}$`)

// entryHead is what every entry of an SQS or SNS batch has.
type entryHead struct{ ID string }

func (e entryHead) entryID() string { return e.ID }

type batchEntry interface{ entryID() string }

// checkBatch follows SQS-18.
func checkBatch[E batchEntry](entries []E) error {
	switch {
	case len(entries) == 0:
		return badRequest("EmptyBatchRequest", "There should be at least one entry in the request.")
	case len(entries) > maxBatchEntries:
		return badRequest("TooManyEntriesInBatchRequest", "Maximum number of entries per request are 10. You have sent %d.", len(entries))
	}
	seen := map[string]bool{}
	for _, e := range entries {
		switch id := e.entryID(); {
		case !batchEntryID.MatchString(id):
			return badRequest("InvalidBatchEntryId", "A batch entry id can only contain alphanumeric characters, hyphens and underscores. It can be at most 80 letters long.")
		case seen[id]:
			return badRequest("BatchEntryIdsNotDistinct", "Id %s repeated.", id)
		}
		seen[e.entryID()] = true
	}
	return nil
}

func checkBatchSize(size, limit int) error {
	if size > limit {
		return badRequest("BatchRequestTooLong", "Batch requests cannot be longer than %d bytes. You have sent %d bytes.", limit, size)
	}
	return nil
}

// runBatch lets each entry fail by itself inside a success (SQS-19, SNS-1).
func runBatch[E batchEntry](entries []E, run func(E) (object, error)) (object, error) {
	if err := checkBatch(entries); err != nil {
		return nil, err
	}
	successful, failed := []object{}, []object{}
	for _, e := range entries {
		result, err := run(e)
		if err != nil {
			failed = append(failed, object{"Id": e.entryID(), "Code": asAPIError(err).legacyCode(), "Message": err.Error(), "SenderFault": true})
			continue
		}
		result["Id"] = e.entryID()
		successful = append(successful, result)
	}
	return object{"Successful": successful, "Failed": failed}, nil
}
