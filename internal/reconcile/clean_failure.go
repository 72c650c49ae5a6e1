package reconcile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/reconcile/document"
	"github.com/aftermath/aftermath/ledger"
)

// HTTP statuses. The judge imports no client.
const notFound, timedOut, tooManyRequests, serverError = 404, 408, 429, 500

// failureIn says why a run without faults did not go cleanly, with what to add.
func (m *Model) failureIn(j *ledger.Journal) string {
	if doubt := unsupportedIn(j); doubt != "" {
		return doubt
	}
	for i, inv := range j.Invocations {
		returned := slices.ContainsFunc(inv.Attempts, func(a ledger.Attempt) bool { return a.Returned })
		if inv.Ending != ledger.Succeeded || returned {
			return fmt.Sprintf("%s fails with no fault injected (%s: %.400s).%s%s", inv.Function, inv.Ending, inv.Response, m.hints(j, i), quoteLogs(inv))
		}
	}
	for e := range entries(j) {
		if e.Outcome == ledger.Rejected && mayBeEffect(e.Entry) && !isRefusal(e.call) {
			return fmt.Sprintf("with no fault injected, %s was rejected (%s) and %s carried on, so that write cannot be judged.%s%s",
				e.effect(), e.call.Error, e.function, m.hints(j, e.call.Invocation), quoteLogs(j.Invocations[e.call.Invocation]))
		}
	}
	for _, e := range j.Events {
		if e.Kind == ledger.Dropped || e.Kind == ledger.Captured || e.Kind == ledger.Cycling {
			return fmt.Sprintf("with no fault injected, work was %s at %s: %s", e.Kind, e.Resource, e.Detail)
		}
	}
	return ""
}

// isRefusal is true for a stub's definite no, such as a declined card. A handler that deals with it is on an ordinary path.
func isRefusal(c *ledger.Call) bool {
	return c.Stubbed && c.Status != timedOut && c.Status != tooManyRequests && c.Status < serverError
}

func unsupportedIn(j *ledger.Journal) string {
	for _, c := range j.Calls {
		if c.Unsupported {
			return fmt.Sprintf("the handler called %s in a way that Aftermath does not model: give it a stub", c.Operation)
		}
	}
	return ""
}

var (
	// loadError is one of the errors by which a Lambda runtime says that it could not load the handler.
	loadError = regexp.MustCompile(`Runtime\.(ImportModuleError|HandlerNotFound|MalformedHandlerName|UserCodeSyntaxError|CallbackHandlerDeprecated)`)
	// undefinedName is about a name in the code, which no variable of the environment would define.
	undefinedName = regexp.MustCompile(`"errorType": ?"(Name|Reference)Error"`)
	variableName  = regexp.MustCompile(`\b[A-Z][A-Z0-9]*(_[A-Z0-9]+)+\b|'[A-Z][A-Z0-9]{2,}'`)
)

// hints says what the config may lack, as far as the invocation's calls and its error show. It may have nothing to say.
func (m *Model) hints(j *ledger.Journal, invocation int) string {
	const most = 4
	var calls []entry
	for e := range entries(j) {
		if e.call.Invocation == invocation && e.Class != ledger.Telemetry {
			calls = append(calls, e)
		}
	}
	var all []string
	for _, e := range calls {
		if hint := m.hintFrom(e, e.call == calls[len(calls)-1].call); hint != "" {
			all = appendNew(all, hint)
		}
	}
	inv := j.Invocations[invocation]
	switch variable := m.unsetVariable(inv); {
	case loadError.MatchString(inv.Response):
		return "\nIts code did not load, so no sample was tried: the error names what is missing or wrong."
	case variable != "":
		all = append(all, fmt.Sprintf("Its error names %s: if that is a variable, set it under `functions.%s.env`", variable, inv.Function))
	case calls == nil && inv.Ending != ledger.TimedOut && inv.Ending != ledger.Crashed:
		all = append(all, "It made no call: check that the `sample` is one that it acts on")
	case all == nil:
		return ""
	}
	return "\n" + strings.Join(all[max(0, len(all)-most):], ".\n") + "."
}

// hintFrom reads one call. A row that is not there matters only if the handler stopped at it, since guards look for such rows too.
func (m *Model) hintFrom(e entry, last bool) string {
	looked := e.Class == ledger.Read || e.Outcome == ledger.Declined || e.landed() && e.Before+e.After == ""
	switch service := e.effect().service(); {
	case service == "dynamodb" && strings.Contains(e.call.Error, "ResourceNotFound"):
		return e.Resource + " is not in the template: declare it under `externalTables`, or set the variable that names it under `functions`"
	case service == "s3" && e.call.Status == notFound:
		bucket, key := e.Resource, cmp.Or(e.Key, "an object")
		if source, isCopy := document.FieldsOf(document.Parse(e.Content))[document.Path("").Child("source")].(string); isCopy {
			bucket, key, _ = strings.Cut(source, "/")
		}
		return fmt.Sprintf("%s looked for %.120s in %s: if that object must exist first, add it under `objects`", e.call.Operation, key, bucket)
	case e.call.Canned:
		return fmt.Sprintf("%s got a made-up answer: add an entry under `stubs`", e.effect())
	case e.call.Stubbed && e.call.Error != "":
		return fmt.Sprintf("A stub answers %s with status %d", e.effect(), e.call.Status)
	case service == "dynamodb" && looked && last && !m.isSeeded(e):
		return fmt.Sprintf("%s looked for %.120s in %s: if that row must exist first, add it under `tables`",
			e.call.Operation, cmp.Or(e.Key, "a row"), e.Resource)
	}
	return ""
}

func (m *Model) isSeeded(e entry) bool {
	key := document.FieldsOf(document.Parse(e.Key))
	for _, row := range m.app.Rows[e.Resource] {
		stored := document.FieldsOf(document.Parse(string(row)))
		if len(key) > 0 && !slices.ContainsFunc(sortedKeys(key), func(at document.Path) bool { return !document.Equal(key[at], stored[at]) }) {
			return true
		}
	}
	return false
}

func (m *Model) unsetVariable(inv ledger.Invocation) string {
	f := m.app.Stack.Function(inv.Function)
	message, _ := document.FieldsOf(document.Parse(inv.Response))[document.Path("").Child("errorMessage")].(string)
	if undefinedName.MatchString(inv.Response) {
		return ""
	}
	for _, name := range variableName.FindAllString(message, -1) {
		if name = strings.Trim(name, "'"); f != nil && f.Env[name] == "" && !strings.HasPrefix(name, "ERR_") {
			return name
		}
	}
	return ""
}

func quoteLogs(inv ledger.Invocation) string {
	const most = 12
	if len(inv.Logs) == 0 {
		return ""
	}
	return "\nIts last log lines:\n  " + strings.Join(inv.Logs[max(0, len(inv.Logs)-most):], "\n  ")
}
