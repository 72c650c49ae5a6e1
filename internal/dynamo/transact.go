package dynamo

import (
	"cmp"
	"crypto/sha256"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

const (
	maxTransactionActions = 100              // DDB-4
	maxTransactionBytes   = 4 << 20          // DDB-4
	maxTokenLength        = 36               // DDB-6
	tokenLifetime         = 10 * time.Minute // DDB-6

	duplicateActions = "Transaction request cannot include multiple operations on one item"
)

var errTransactionTooLarge = invalid("Transaction request cannot be larger than 4 MB")

// fingerprint tells a repeat of a transaction from another one with its token.
type fingerprint [sha256.Size]byte

type transactItem struct{ Put, Update, Delete, ConditionCheck *input }

func (r *Request) addTransactItem(item transactItem) (*write, error) {
	var kind writeKind
	var in *input
	count := 0
	for k, action := range []*input{put: item.Put, update: item.Update, remove: item.Delete, conditionCheck: item.ConditionCheck} {
		if action != nil {
			kind, in = writeKind(k), action
			count++
		}
	}
	if count != 1 {
		return nil, invalid("TransactItems can only contain one of Check, Put, Update or Delete")
	}
	w, err := r.addWrite(kind, in)
	switch {
	case kind == update && in.UpdateExpression == nil:
		err = violated("transactItems.member.update.updateExpression", "not be null")
	case kind == conditionCheck && in.ConditionExpression == nil:
		err = violated("transactItems.member.conditionCheck.conditionExpression", "not be null")
	}
	return w, err
}

func (r *Request) parseTransactWrite() error {
	var in struct {
		TransactItems      []transactItem
		ClientRequestToken *string
		reporting
	}
	if err := decode(r.body, &in); err != nil {
		return err
	}
	var writes []*write
	firstErr, rows := cmp.Or(in.check(), checkCount("transactItems", len(in.TransactItems), maxTransactionActions)), rowSet{}
	for _, item := range in.TransactItems {
		w, err := r.addTransactItem(item)
		if err == nil {
			err = rows.add(w.rowRef, duplicateActions)
		}
		writes, firstErr = append(writes, w), cmp.Or(firstErr, err)
	}
	token := ""
	if in.ClientRequestToken != nil {
		token = *in.ClientRequestToken
		firstErr = cmp.Or(firstErr, checkCount("clientRequestToken", utf8.RuneCountInString(token), maxTokenLength))
	}
	for i := range r.entries {
		r.entries[i].Token = token
	}
	r.mayConflict = true
	r.run = func(options Options) (object, error) {
		if options.Conflict {
			return nil, conflicted(len(writes))
		}
		m, now := meter{reporting: in.reporting, transactional: true}, r.store.now()
		asked := fingerprint(sha256.Sum256(plain.Marshal(in)))
		if earlier := r.store.tokens.current(now)[token]; earlier != nil {
			return r.repeat(writes, earlier.value == asked, &m)
		}
		if err := prepareAll(writes); err != nil {
			return nil, err
		}
		for _, w := range writes {
			r.commit(w, &m)
		}
		if token != "" {
			r.store.tokens.put(token, asked, now)
		}
		return m.reportEach(object{}), nil
	}
	return firstErr
}

// repeat answers a transaction whose token is known (DDB-6).
func (r *Request) repeat(writes []*write, identical bool, m *meter) (object, error) {
	if !identical {
		return nil, &failure{
			code:    "IdempotentParameterMismatchException",
			message: "The request uses the same client token as a previous, but non-identical request",
		}
	}
	r.setOutcomes(ledger.Deduplicated)
	for _, w := range writes {
		m.read(w.table, w.table.primary, w.table.get(w.at).Size(), true)
	}
	return m.reportEach(object{}), nil
}

// prepareAll gives every action its reason if any of them fails (DDB-4, DDB-5).
func prepareAll(writes []*write) error {
	reasons := make([]reason, len(writes))
	var outcome ledger.Outcome
	size := 0
	for i, w := range writes {
		if err := w.prepare(); err == nil {
			size += w.after.Size()
		} else if f := asFailure(err); f.code == conditionFailed {
			reasons[i], outcome = reason{"ConditionalCheckFailed", f.message, f.item}, ledger.Declined
		} else {
			reasons[i], outcome = reason{Code: "ValidationError", Message: f.message}, cmp.Or(outcome, ledger.Rejected)
		}
	}
	if size > maxTransactionBytes {
		return errTransactionTooLarge
	}
	if outcome != "" {
		return cancelled(reasons, outcome)
	}
	return nil
}

func conflicted(actions int) error {
	reasons := make([]reason, actions)
	reasons[0] = reason{Code: "TransactionConflict", Message: conflictMessage}
	return cancelled(reasons, ledger.Faulted)
}

func cancelled(reasons []reason, outcome ledger.Outcome) error {
	codes := make([]string, len(reasons))
	for i := range reasons {
		reasons[i].Code = cmp.Or(reasons[i].Code, "None")
		codes[i] = reasons[i].Code
	}
	return &failure{
		code:    "TransactionCanceledException",
		message: "Transaction cancelled, please refer cancellation reasons for specific reasons [" + strings.Join(codes, ", ") + "]",
		outcome: outcome,
		reasons: reasons,
	}
}

func (r *Request) parseTransactGet() error {
	var in struct {
		TransactItems []struct{ Get input }
		reporting
	}
	if err := decode(r.body, &in); err != nil {
		return err
	}
	var gets []*get
	firstErr, rows := cmp.Or(in.check(), checkCount("transactItems", len(in.TransactItems), maxTransactionActions)), rowSet{}
	for _, item := range in.TransactItems {
		item.Get.ConsistentRead = true
		g, err := r.addGet(&item.Get)
		if err == nil {
			err = rows.add(g.rowRef, duplicateActions)
		}
		gets, firstErr = append(gets, g), cmp.Or(firstErr, err)
	}
	r.mayConflict = true
	r.run = func(options Options) (object, error) {
		if options.Conflict {
			return nil, conflicted(len(gets))
		}
		m, size := meter{reporting: in.reporting, transactional: true}, 0
		responses := make([]object, len(gets))
		for i, g := range gets {
			responses[i] = itemResponse(r.fetch(g, options, &m))
			size += g.table.get(g.at).Size()
		}
		if size > maxTransactionBytes {
			return nil, errTransactionTooLarge
		}
		return m.reportEach(object{"Responses": responses}), nil
	}
	return firstErr
}
