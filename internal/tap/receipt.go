package tap

import (
	"cmp"
	"time"

	"github.com/aftermath/aftermath/ledger"
)

// A receipt is a service's memory of a write that it accepted. Answers are made from it, so a repeat
// gets the first answer.
type receipt struct {
	id      string
	at      time.Time
	content string
	// response is kept for plain HTTP, where a repeat may match another stub.
	response *Response
	// refused is set where the response is an error that used the token up.
	refused bool
}

func (c *Call) tokenKey(i int) tokenKey {
	e, p := &c.Entries[i], &c.details[i]
	if p.shared {
		return tokenKey{p.scope, e.Token}
	}
	return tokenKey{c.Operation + " " + e.Resource + " " + p.scope, e.Token}
}

// earlier returns the receipt of the write that holds an entry's token, or nil.
func (c *Call) earlier(i int) *receipt {
	if c.Entries[i].Token == "" {
		return nil
	}
	first, lapse := c.world.receipts[c.tokenKey(i)], c.details[i].lapse
	if first == nil || lapse > 0 && c.world.now().Sub(first.at) >= lapse {
		return nil
	}
	return first
}

// accept lands an entry that no store keeps, unless its token is known. The id is the one that the
// backend gave it, if any.
func (c *Call) accept(i int, id string) *receipt {
	w, e := c.world, &c.Entries[i]
	r := c.earlier(i)
	if r != nil {
		e.Outcome = ledger.Deduplicated
	} else {
		if id == "" {
			id = w.newID()
		}
		r = &receipt{id: id, at: w.now(), content: e.Content}
		e.Outcome = ledger.Landed
		if e.Token != "" {
			w.receipts[c.tokenKey(i)] = r
		}
		if e.Class == ledger.State {
			at := resourceKey{e.Resource, e.Key}
			e.Before, e.After = w.values[at], cmp.Or(c.details[i].after, e.Content)
			w.values[at] = e.After
		}
	}
	if e.Class == ledger.Message {
		e.MessageID = cmp.Or(id, r.id)
	}
	return r
}

// tombstone is the value of something deleted outside the stores. What it held before the run is not
// known, so without a value a deletion that never happened would look the same.
const tombstone = `{"deleted":true}`
