package tap

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wildcard"
	"github.com/aftermath/aftermath/internal/wire/model"
	"github.com/aftermath/aftermath/ledger"
)

// Most operations have no mark in their model, but AWS's verbs are regular.
var (
	operationName = regexp.MustCompile(`^(?:Batch|Admin)?([A-Z][a-z]+)(.*)$`)
	readVerbs     = strings.Fields("Get List Describe Detect Head Query Scan Search Lookup Select Check Validate Estimate " +
		"Preview Simulate Receive")
	settingVerbs = strings.Fields("Put Update Set Modify Tag Enable Disable Activate Deactivate Attach Associate " +
		"Stop Cancel Terminate Pause Suspend")
	deletingVerbs = strings.Fields("Delete Remove Untag Detach Disassociate Deregister Revoke")
	// repeatingVerbs do their work again each time, even where a model marks them idempotent.
	repeatingVerbs = strings.Fields("Create Start Run Send Notify Publish Invoke Execute Generate Copy Import Export " +
		"Restore Reboot Rotate Test Take")

	// namingField is one that says which thing a call is about.
	namingField = regexp.MustCompile(`(?i)(name|id|arn|identifier|key|url|address|number|alias)s?$`)
)

func splitName(operation string) (verb, noun string) {
	if match := operationName.FindStringSubmatch(operation); match != nil {
		return match[1], match[2]
	}
	return operation, ""
}

func isRead(operation string) bool {
	verb, _ := splitName(operation)
	return slices.Contains(readVerbs, verb)
}

func (c *Call) isIn(list []string) bool {
	name := c.aws.Service + ":" + c.aws.Operation
	return slices.ContainsFunc(list, func(pattern string) bool { return wildcard.Match(pattern, name) })
}

// describe returns what is known of the call's operation: from the reviewed list, then from its model, then from its name.
func (c *Call) describe() operation {
	op, known := operations[c.aws.Service+":"+c.aws.Operation], c.aws.Model()
	if op.class == ledger.Telemetry {
		return op
	}
	if known == nil {
		known = &model.Operation{Method: c.aws.Operation} // which is its method, if it is a REST call
	}
	if op.class == "" {
		c.classify(&op, known)
	}
	op.lapse = cmp.Or(op.lapse, known.Lapse)
	op.mismatch = cmp.Or(errorOf(known.Mismatch), op.taken)
	// A call on several things reports those that are missing inside a success.
	verb, noun := splitName(c.aws.Operation)
	if several := strings.HasSuffix(noun, "s") || strings.HasPrefix(c.aws.Operation, "Batch"); !several {
		op.missing = cmp.Or(op.missing, errorOf(known.Missing))
		op.ends = op.ends || verb == "Delete" && !known.Forgiving && !c.isIn(forgiving)
	}
	return op
}

func (c *Call) classify(op *operation, known *model.Operation) {
	verb, _ := splitName(c.aws.Operation)
	switch {
	case c.isIn(actions):
		op.class = cmp.Or(serviceClasses[c.aws.Service], ledger.Action)
	case known.ReadOnly, known.Method == http.MethodGet, known.Method == http.MethodHead, isRead(c.aws.Operation), c.isIn(reads),
		op.statement != "" && onlyReads(plain.Text(c.aws.Input(), op.statement)):
		op.class = ledger.Read
	case serviceClasses[c.aws.Service] != "":
		op.class = serviceClasses[c.aws.Service]
	case known.Name == "" && (known.Method == http.MethodPut || known.Method == http.MethodDelete):
		op.class, op.key, op.deletes = ledger.State, []string{"path"}, known.Method == http.MethodDelete
	case slices.Contains(deletingVerbs, verb):
		op.class, op.derived, op.deletes = ledger.State, true, true
	case slices.Contains(settingVerbs, verb), known.Idempotent && known.Token.Name == "" && !slices.Contains(repeatingVerbs, verb):
		op.class, op.derived = ledger.State, true
	case verb == "Create" && known.Token.Name == "" && givesName(c.aws.Input()) && strings.Contains(known.Taken.Code, "Exist"):
		op.class, op.derived, op.taken = ledger.State, true, errorOf(known.Taken)
	default:
		op.class = ledger.Action
	}
}

func givesName(input plain.Object) bool {
	for path := range leaves("", input) {
		if strings.HasSuffix(strings.ToLower(path), "name") {
			return true
		}
	}
	return false
}

// stateKey names the thing that an idempotent operation sets. A derived key errs towards telling things apart,
// since two that shared a key would hide each other's loss.
func (op operation) stateKey(name string, input plain.Object) plain.Object {
	key := pickFields(input, op.key)
	key["kind"] = cmp.Or(op.kind, name)
	switch {
	case !op.derived:
	case op.taken != errorCode{}:
		key["input"] = input
	default:
		key["input"] = withoutValues("", input)
	}
	return key
}

// withoutValues keeps the names of an input's fields, and the values of those that name something and of its lists.
func withoutValues(field string, value any) any {
	switch v := value.(type) {
	case plain.Object:
		kept := plain.Object{}
		for name, child := range v {
			kept[name] = withoutValues(name, child)
		}
		return kept
	case []any:
		return v
	}
	if namingField.MatchString(field) {
		return value
	}
	return nil
}
