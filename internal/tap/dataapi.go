package tap

import (
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// transactionTimeout is how long a Data API transaction may lie idle before it is rolled back (RDS-1).
const transactionTimeout = 3 * time.Minute

// A transaction holds statements back until it is committed. In the journal they are bookkeeping, and the commit
// has an entry for each, so that a rollback or a crash leaves no effect.
type transaction struct {
	statements []ledger.Entry
	used       time.Time
	ended      bool
}

// transaction returns the one that the call names, and has the call refused if that is over. It is nil if the call
// names none. One that was never begun is open, since a stub may have given its id.
func (c *Call) transaction() *transaction {
	w, id := c.world, plain.Text(c.aws.Input(), "transactionId")
	if id == "" {
		return nil
	}
	if w.transactions[id] == nil {
		w.transactions[id] = &transaction{used: w.now()}
	}
	t := w.transactions[id]
	c.clash = func() (Response, bool) {
		if t.ended || w.now().Sub(t.used) >= transactionTimeout {
			return c.reject(404, "TransactionNotFoundException", "Transaction "+id+" is not found."), true
		}
		t.used = w.now()
		return Response{}, false
	}
	return t
}

func (c *Call) decodeBegin() {
	c.after = func(response Response) {
		c.world.transactions[plain.Text(plain.Value(response.Body), "transactionId")] = &transaction{used: c.world.now()}
	}
}

func (c *Call) decodeStatement() {
	t, e := c.transaction(), &c.Entries[0]
	if t == nil || e.Class == ledger.Read {
		return
	}
	e.Class, e.Remedy = ledger.Bookkeeping, ""
	c.after = func(Response) {
		if e.Outcome == ledger.Landed {
			t.statements = append(t.statements, ledger.Entry{
				Class: ledger.Action, Resource: e.Resource, Content: e.Content, Expect: e.Expect, Rule: e.Rule,
			})
		}
	}
}

func (c *Call) decodeCommit() {
	t := c.transaction()
	if t == nil {
		return
	}
	if len(t.statements) > 0 {
		p := c.details[0]
		c.Entries, c.details = nil, nil
		for _, statement := range t.statements {
			c.add(statement, p)
		}
	}
	c.after = func(Response) { t.ended = c.Entries[0].Outcome == ledger.Landed }
}

func (c *Call) decodeRollback() {
	if t := c.transaction(); t != nil {
		c.after = func(Response) { t.ended = c.Entries[0].Outcome == ledger.Landed }
	}
}
