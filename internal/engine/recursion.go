package engine

import (
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// maxRecursion is how often Lambda lets one chain invoke a function (RT-16).
const maxRecursion = 16

const recursionError = `{"errorType":"RecursiveInvocationException","errorMessage":"Lambda's recursive loop detection stopped ` +
	`a chain after 16 invocations of this function (RT-16). If the chain is meant, set RecursiveLoop to Allow."}`

// tracedSends carry a chain on. Lambda loses track of one that passes a bus or a stream.
var tracedSends = []string{"sqs:SendMessage", "sns:Publish", "lambda:InvokeFunction", "lambda:InvokeAsync", "s3:PutObject"}

// chains holds, for each message that a handler sent, how often each function ran on the way to it.
type chains map[string]map[string]int

// extendChain notes a send. Of a batch's chains for its items it carries on the shortest, so that none is stopped early.
func (r *recorder) extendChain(inv *invocation, operation string, sent ledger.Entry) {
	if sent.MessageID == "" || !slices.Contains(tracedSends, operation) {
		return
	}
	var shortest map[string]int
	found := false
	for _, a := range r.journal.Invocations[inv.index].Attempts {
		chain := r.chains[a.Origin]
		if slices.Contains(a.Items, sent.Items[0]) && (!found || chain[inv.Function] < shortest[inv.Function]) {
			shortest, found = chain, true
		}
	}
	longer := map[string]int{inv.Function: 1}
	for function, runs := range shortest {
		longer[function] += runs
	}
	if r.chains == nil {
		r.chains = chains{}
	}
	r.chains[sent.MessageID] = longer
}

func (r *recorder) recursesTooDeep(inv *invocation) bool {
	return !inv.function.AllowsRecursion && slices.ContainsFunc(r.journal.Invocations[inv.index].Attempts, func(a ledger.Attempt) bool {
		return r.chains[a.Origin][inv.Function] >= maxRecursion
	})
}
