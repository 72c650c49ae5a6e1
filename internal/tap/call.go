package tap

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"time"

	"github.com/aftermath/aftermath/internal/dynamo"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/ledger"
)

// Call is a decoded request. It has at least one entry.
type Call struct {
	ledger.Call
	// SignedAt is what time the handler thought it was, or zero for a call that it did not sign.
	SignedAt time.Time

	world   *World
	request *Request
	// body is the request's, decompressed.
	body []byte
	// One of aws and web is nil.
	aws *wire.Call
	web *webCall
	// details run parallel to Entries.
	details []entryDetails
	// stubs are those that match the request. Which of them answers may depend on what came before.
	stubs  []*stub
	singly bool
	table  *dynamo.Request
	// carry does the work of a call that no stub answers.
	carry func(Options) Response
	// clash returns the error for a name that is taken, which holds with a stub too. It may be nil.
	clash func() (Response, bool)
	// after hears of the answer of a call that was carried out, whoever gave it. It may be nil.
	after func(Response)
}

// entryDetails is what the tap knows of an entry besides what the journal holds.
type entryDetails struct {
	// names are the resource's other names, which stubs and effect rules may use.
	names []string
	// scope narrows where the token holds, within its operation and resource unless it is shared.
	scope  string
	shared bool
	// lapse is how long the token holds; 0 is for ever.
	lapse time.Duration
	// after is the value that a State write leaves, when it is not the entry's content.
	after string
}

// Options are the faults that a call suffers while it is carried out.
type Options struct {
	// FailEntries are failed inside a successful answer. They are for a call that FailsSingly.
	FailEntries []int
	// Stale and Conflict are for a call that CanBeStale and CanConflict.
	Stale, Conflict bool
}

// IsAWS reports whether the call is to an AWS API, as opposed to plain HTTP.
func (c *Call) IsAWS() bool { return c.aws != nil }

// FailsSingly reports whether the API can fail one entry inside a 200.
func (c *Call) FailsSingly() bool { return c.singly && c.chooseStub() == nil }

// CanBeStale reports whether the call is an eventually consistent read that could miss a write now (DDB-10).
func (c *Call) CanBeStale() bool {
	return c.chooseStub() == nil && c.table != nil && c.table.CanBeStale()
}

// CanConflict reports whether the call could meet a transaction in progress (DDB-5, DDB-8).
func (c *Call) CanConflict() bool {
	return c.chooseStub() == nil && c.table != nil && c.table.CanConflict()
}

// Apply carries the call out, and records what became of it and of each entry.
func (c *Call) Apply(options Options) Response {
	if len(options.FailEntries) > 0 && !c.FailsSingly() {
		return c.Fail(Refusal) // all or nothing is the only way in which such a call fails
	}
	stub := c.noteStub()
	c.noteUses()
	if c.clash != nil {
		if response, ok := c.clash(); ok {
			return c.finish(response)
		}
	}
	var response Response
	if stub != nil {
		response = c.applyStub(stub)
	} else {
		response = c.carry(options)
	}
	if c.after != nil {
		c.after(response)
	}
	c.noteSecrets(response)
	c.noteWrites()
	c.noteAnswer(response)
	return c.finish(response)
}

func (c *Call) finish(response Response) Response {
	c.Status = response.Status
	if response.Status >= http.StatusBadRequest && c.Error == "" {
		if c.aws != nil {
			c.Error, _ = wire.ReadError(response)
		}
		c.Error = cmp.Or(c.Error, http.StatusText(response.Status))
	}
	if c.aws != nil {
		// An SDK that saw a date other than its own would sign with that, which hides a handler that is off
		// the run's clock, and would retry a refusal as clock skew.
		delete(response.Header, "Date")
		// Without it, the Go SDK logs a warning for every call (DDB-13).
		if c.aws.Service == "dynamodb" {
			response.Header.Set("X-Amz-Crc32", fmt.Sprint(crc32.ChecksumIEEE(response.Body)))
		}
	} else if response.Header["Date"] == nil {
		response.Header.Set("Date", c.world.now().UTC().Format(http.TimeFormat))
	}
	return response
}

func (c *Call) add(entry ledger.Entry, p entryDetails) {
	c.Entries = append(c.Entries, entry)
	c.details = append(c.details, p)
}

// conclude gives an outcome to the entries that have none yet.
func (c *Call) conclude(outcome ledger.Outcome) {
	for i := range c.Entries {
		c.Entries[i].Outcome = cmp.Or(c.Entries[i].Outcome, outcome)
	}
}

// reject answers that the call is invalid.
func (c *Call) reject(status int, code, message string) Response {
	c.conclude(ledger.Rejected)
	return c.errorResponse(status, code, message)
}

// relay records an answer that the backend gave to the whole call.
func (c *Call) relay(response Response) Response {
	if response.Status < http.StatusBadRequest {
		c.conclude(ledger.Landed)
		return response
	}
	c.conclude(ledger.Rejected)
	code, _ := wire.ReadError(response)
	c.Unsupported = response.Status == http.StatusNotImplemented || code == wire.UnsupportedCode
	return response
}
