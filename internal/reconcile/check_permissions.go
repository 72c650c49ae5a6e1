package reconcile

import (
	"fmt"
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

const permissionRule = "role-permission"

// forbiddenCalls warns of each action that a handler used and that its role does not allow. The run carried those
// calls out, so the warning stands apart from what became of the items.
func forbiddenCalls(j *ledger.Journal) (all []ledger.Finding) {
	for _, c := range j.Calls {
		if c.Forbidden == "" {
			continue
		}
		function := j.Invocations[c.Invocation].Function
		f := ledger.Finding{
			Kind: ledger.KindConfig, Rule: permissionRule, Severity: ledger.Warning,
			Function: function, Operation: c.Operation, Resource: c.Entries[0].Resource, Sites: c.Sites,
			Summary: fmt.Sprintf("The role of %s does not allow %s, so AWS would refuse this call (IAM-1).", function, c.Forbidden),
			Fix:     fmt.Sprintf("Allow %s in the function's role.", c.Forbidden), Cause: Cause(function, c.Forbidden),
		}.Identify()
		if !slices.ContainsFunc(all, func(other ledger.Finding) bool { return other.ID == f.ID }) {
			all = append(all, f)
		}
	}
	return all
}
