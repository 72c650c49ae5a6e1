package tap

import (
	"net/http"
	"strconv"
	"time"

	"github.com/aftermath/aftermath/internal/dynamo"
	"github.com/aftermath/aftermath/ledger"
)

const transactionTokenLapse = 10 * time.Minute // DDB-6

func (c *Call) decodeDynamoDB() {
	if c.aws.ToTableStream() {
		c.decodeTableStream()
		return
	}
	w := c.world
	c.table = w.tables.Parse(c.aws.Operation, c.body)
	c.singly = c.table.FailsSingly()
	for i, entry := range c.table.Entries() {
		p := entryDetails{scope: strconv.Itoa(i), lapse: transactionTokenLapse}
		if table := w.app.Stack.Table(entry.Resource); table != nil {
			p.names = []string{table.Name}
		}
		c.add(entry, p)
	}
	if c.isLibraryRecord() {
		c.Entries[0].Class = ledger.Bookkeeping
	}
	c.carry = c.applyDynamoDB
}

func (c *Call) applyDynamoDB(options Options) Response {
	result := c.table.Apply(dynamo.Options{Unprocessed: options.FailEntries, Stale: options.Stale, Conflict: options.Conflict})
	for i, applied := range c.table.Entries() {
		e := &c.Entries[i]
		e.Outcome, e.Before, e.After, e.MessageID = applied.Outcome, applied.Before, applied.After, applied.MessageID
		if e.Class == ledger.Bookkeeping {
			c.world.records[resourceKey{e.Resource, e.Key}] = true
		}
	}
	c.Error, c.Unsupported = result.Error, result.Unsupported
	return Response{Status: result.Status, Header: http.Header{"Content-Type": {"application/x-amz-json-1.0"}}, Body: result.Body}
}
