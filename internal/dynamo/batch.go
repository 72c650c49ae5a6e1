package dynamo

import (
	"cmp"
	"maps"
	"slices"

	"github.com/aftermath/aftermath/internal/dynamo/attr"
	"github.com/aftermath/aftermath/ledger"
)

const (
	maxBatchWrites   = 25 // DDB-9
	maxBatchGets     = 100
	maxBatchGetBytes = 16 << 20

	duplicateKeys = "Provided list of item keys contains duplicates"
)

// leaveUnprocessed marks the entries that a fault keeps back (DDB-9).
func (r *Request) leaveUnprocessed(options Options) error {
	processed := 0
	for i := range r.entries {
		if slices.Contains(options.Unprocessed, i) {
			r.entries[i].Outcome = ledger.Faulted
		} else {
			processed++
		}
	}
	if processed == 0 {
		return errThrottled
	}
	return nil
}

type writeRequest struct {
	PutRequest    *struct{ Item attr.Item } `json:",omitempty"`
	DeleteRequest *struct{ Key attr.Item }  `json:",omitempty"`
}

func (r *Request) parseBatchWrite() error {
	var in struct {
		RequestItems map[string][]writeRequest
		reporting
	}
	if err := decode(r.body, &in); err != nil {
		return err
	}
	var writes []*write
	var requests []writeRequest
	firstErr, rows := in.check(), rowSet{}
	for _, name := range slices.Sorted(maps.Keys(in.RequestItems)) {
		firstErr = cmp.Or(firstErr, checkCount("requestItems", len(in.RequestItems[name]), maxBatchWrites))
		for _, request := range in.RequestItems[name] {
			w, err := r.addWriteRequest(name, request)
			if err == nil {
				err = rows.add(w.rowRef, duplicateKeys)
			}
			writes, requests, firstErr = append(writes, w), append(requests, request), cmp.Or(firstErr, err)
		}
	}
	r.run = func(options Options) (object, error) {
		if err := r.leaveUnprocessed(options); err != nil {
			return nil, err
		}
		m, unprocessed := meter{reporting: in.reporting}, map[string][]writeRequest{}
		for i, w := range writes {
			if r.entries[i].Outcome == ledger.Faulted {
				unprocessed[w.in.TableName] = append(unprocessed[w.in.TableName], requests[i])
				continue
			}
			w.before, w.after = w.table.get(w.at), w.in.Item
			r.commit(w, &m)
		}
		return m.reportEach(object{"UnprocessedItems": unprocessed}), nil
	}
	return cmp.Or(checkCount("requestItems", len(writes), maxBatchWrites), firstErr)
}

func (r *Request) addWriteRequest(tableName string, request writeRequest) (*write, error) {
	switch {
	case (request.PutRequest == nil) == (request.DeleteRequest == nil):
		return nil, invalid("A write request must contain exactly one of PutRequest and DeleteRequest")
	case request.PutRequest != nil:
		w, err := r.addWrite(put, &input{TableName: tableName, Item: request.PutRequest.Item})
		if w != nil {
			err = cmp.Or(w.table.primary.checkKey(w.key), err) // A batch words a put's bad key as it does a delete's.
		}
		return w, err
	}
	return r.addWrite(remove, &input{TableName: tableName, Key: request.DeleteRequest.Key})
}

type keysAndAttributes struct {
	Keys                     []attr.Item
	AttributesToGet          []string          `json:",omitempty"`
	ProjectionExpression     *string           `json:",omitempty"`
	ExpressionAttributeNames map[string]string `json:",omitempty"`
	ConsistentRead           bool              `json:",omitempty"`
}

func (r *Request) parseBatchGet() error {
	var in struct {
		RequestItems map[string]keysAndAttributes
		reporting
	}
	if err := decode(r.body, &in); err != nil {
		return err
	}
	var gets []*get
	firstErr, rows := in.check(), rowSet{}
	for _, name := range slices.Sorted(maps.Keys(in.RequestItems)) {
		request := in.RequestItems[name]
		firstErr = cmp.Or(firstErr, checkCount("requestItems", len(request.Keys), maxBatchGets))
		for _, key := range request.Keys {
			g, err := r.addGet(&input{
				TableName:                name,
				Key:                      key,
				ProjectionExpression:     request.ProjectionExpression,
				ExpressionAttributeNames: maps.Clone(request.ExpressionAttributeNames),
				ConsistentRead:           request.ConsistentRead,
				legacy:                   legacy{AttributesToGet: request.AttributesToGet},
			})
			if err == nil {
				err = rows.add(g.rowRef, duplicateKeys)
			}
			gets, firstErr = append(gets, g), cmp.Or(firstErr, err)
		}
	}
	r.run = func(options Options) (object, error) {
		if err := r.leaveUnprocessed(options); err != nil {
			return nil, err
		}
		m, size := meter{reporting: in.reporting}, 0
		responses, unprocessed := map[string][]attr.Item{}, map[string]keysAndAttributes{}
		for i, g := range gets {
			name := g.in.TableName
			if responses[name] == nil {
				responses[name] = []attr.Item{}
			}
			if size += g.table.get(g.at).Size(); size > maxBatchGetBytes {
				r.entries[i].Outcome = ledger.Rejected
			}
			if r.entries[i].Outcome != ledger.Landed {
				left := in.RequestItems[name]
				left.Keys = append(unprocessed[name].Keys, g.in.Key)
				unprocessed[name] = left
			} else if item := r.fetch(g, options, &m); item != nil {
				responses[name] = append(responses[name], item)
			}
		}
		return m.reportEach(object{"Responses": responses, "UnprocessedKeys": unprocessed}), nil
	}
	return cmp.Or(checkCount("requestItems", len(gets), maxBatchGets), firstErr)
}
