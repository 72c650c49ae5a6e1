package dynamo

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

// Request is a call that has been read and not yet carried out.
type Request struct {
	store      *Store
	operation  string
	body       []byte
	generation int

	entries []ledger.Entry
	// err is why the request is invalid. Otherwise run carries it out, and returns the response body.
	err error
	run func(Options) (object, error)
	// mayLag is set for eventually consistent reads, whose run changes nothing.
	mayLag      bool
	mayConflict bool
}

// Options are the faults that DynamoDB itself can add to a valid request.
type Options struct {
	// Unprocessed are the entries of a batch to leave in UnprocessedItems or UnprocessedKeys. All of
	// them is a throttling error (DDB-9).
	Unprocessed []int
	// Stale makes an eventually consistent read miss each row's latest write, if that is less than a
	// second old (DDB-10).
	Stale bool
	// Conflict applies nothing, and answers that a transaction is under way (DDB-5, DDB-8).
	Conflict bool
}

// Response is an answer in the wire protocol.
type Response struct {
	Status int
	Body   []byte
	// Error is the error's code.
	Error string
	// Unsupported is set when DynamoDB might have accepted what this store refused.
	Unsupported bool
}

type object = map[string]any

const maxRequestBytes = 16 << 20 // DDB-9

// operations read a request's body into its entries and its run function. They add the entries
// before they validate, so that the journal shows what an invalid request was about.
var operations = map[string]func(*Request) error{
	"GetItem":            (*Request).parseGet,
	"PutItem":            func(r *Request) error { return r.parseWrite(put) },
	"UpdateItem":         func(r *Request) error { return r.parseWrite(update) },
	"DeleteItem":         func(r *Request) error { return r.parseWrite(remove) },
	"Query":              (*Request).parseSearch,
	"Scan":               (*Request).parseSearch,
	"BatchGetItem":       (*Request).parseBatchGet,
	"BatchWriteItem":     (*Request).parseBatchWrite,
	"TransactGetItems":   (*Request).parseTransactGet,
	"TransactWriteItems": (*Request).parseTransactWrite,
	"CreateTable":        (*Request).parseCreateTable,
	"DescribeTable":      (*Request).parseDescribeTable,
	"UpdateTable":        (*Request).parseUpdateTable,
	"DeleteTable":        (*Request).parseDeleteTable,
	"ListTables":         (*Request).parseListTables,
	"DescribeTimeToLive": (*Request).parseDescribeTTL,
	"UpdateTimeToLive":   (*Request).parseUpdateTTL,
}

// Parse reads a call to an operation such as PutItem. It changes nothing, and an invalid request
// fails only in Apply.
func (s *Store) Parse(operation string, body []byte) *Request {
	r := &Request{store: s, operation: operation, body: body, generation: s.generation}
	switch parse, known := operations[operation]; {
	case len(body) > maxRequestBytes:
		r.body, r.err = nil, invalid("Request size exceeded %d bytes", maxRequestBytes)
	case known:
		r.err = parse(r)
	default:
		r.err = unsupported("the DynamoDB operation %s", operation)
	}
	if r.entries == nil {
		r.entries = []ledger.Entry{r.wholeEntry()}
	}
	return r
}

// wholeEntry stands for a request that is not about rows, or could not be read.
func (r *Request) wholeEntry() ledger.Entry {
	content := plain.DecodeObject(r.body)
	delete(content, "ClientRequestToken")
	name, _ := content["TableName"].(string)
	entry := ledger.Entry{Class: ledger.State, Resource: cmp.Or(r.store.resource(name), "*"), Content: plain.Encode(content)}
	for _, verb := range []string{"Get", "BatchGet", "TransactGet", "Query", "Scan", "Describe", "List"} {
		if strings.HasPrefix(r.operation, verb) {
			entry.Class = ledger.Read
		}
	}
	return entry
}

// Entries has one entry for each row or query, and at least one. A batch's are ordered by table
// name, and then as they were given.
func (r *Request) Entries() []ledger.Entry { return r.entries }

// FailsSingly reports whether the operation can leave some entries unprocessed.
func (r *Request) FailsSingly() bool {
	return r.operation == "BatchWriteItem" || r.operation == "BatchGetItem"
}

// CanConflict reports whether the request is a valid transaction or single-item write.
func (r *Request) CanConflict() bool { return r.err == nil && r.mayConflict }

// CanBeStale reports whether Options.Stale would change the answer now.
func (r *Request) CanBeStale() bool {
	if r.err != nil || !r.mayLag {
		return false
	}
	probe := r.store.Parse(r.operation, r.body)
	return !bytes.Equal(probe.Apply(Options{}).Body, probe.Apply(Options{Stale: true}).Body)
}

// Apply carries the request out, and fills in its entries' Outcome, Before and After.
func (r *Request) Apply(options Options) Response {
	if r.generation != r.store.generation {
		current := r.store.Parse(r.operation, r.body)
		response := current.Apply(options)
		copy(r.entries, current.entries)
		return response
	}
	r.setOutcomes(ledger.Landed)
	body, err := object(nil), r.err
	if err == nil {
		body, err = r.run(options)
	}
	if err != nil {
		f := asFailure(err)
		r.setOutcomes(cmp.Or(f.outcome, ledger.Rejected))
		return f.response()
	}
	return Response{Status: http.StatusOK, Body: plain.Marshal(body)}
}

func (r *Request) setOutcomes(outcome ledger.Outcome) {
	for i := range r.entries {
		r.entries[i].Outcome = outcome
	}
}

// oneOf checks an optional parameter against its enumeration.
func oneOf(parameter, value string, allowed ...string) error {
	if value != "" && !slices.Contains(allowed, value) {
		return violated(parameter, "satisfy enum value set: [%s]", strings.Join(allowed, ", "))
	}
	return nil
}

func checkCount(parameter string, count, limit int) error {
	if count < 1 || count > limit {
		return violated(parameter, "have length greater than or equal to 1 and less than or equal to %d", limit)
	}
	return nil
}
