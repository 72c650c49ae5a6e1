package reconcile

import (
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Effect is one kind of write in the clean run, and how it is judged.
type Effect struct {
	Function, Operation, Resource, Judged string
	Count                                 int
}

// Effects prints the model: the writes that the first item or entity makes, each with its rule.
func (m *Model) Effects() []Effect {
	var all []Effect
	origins := deliveredOrigins(m.first)
	for e := range entries(m.first) {
		if e.Class == ledger.Read && e.Expect == "" || e.Outcome != ledger.Landed {
			continue
		}
		judged := m.howJudged(e, e.Class == ledger.Message && origins[e.MessageID])
		one := Effect{e.function, e.call.Operation, e.Resource, judged, 1}
		if i := slices.IndexFunc(all, func(known Effect) bool { known.Count = 1; return known == one }); i < 0 {
			all = append(all, one)
		} else {
			all[i].Count++
		}
	}
	slices.SortStableFunc(all, func(a, b Effect) int {
		return strings.Compare(a.Function+" "+a.Resource+" "+a.Operation, b.Function+" "+b.Resource+" "+b.Operation)
	})
	return all
}

func (m *Model) howJudged(e entry, followed bool) string {
	r := m.rules[m.identify(e.call.Operation, e.Entry).kind]
	switch {
	case e.Expect == stack.Ignore:
		return "ignored, by the config"
	case e.Expect != "":
		return string(e.Expect) + ", by the config"
	case r == nil:
		return "not an effect: " + string(e.Class)
	case r.isLock():
		return "not an effect: the clean run deletes it again"
	case r.perBatch:
		return "not an effect: made once a batch, and names no item"
	case r.login:
		return "not an effect: a login, whose answer goes only into later headers"
	case r.tallied != nil:
		var names []string
		for _, at := range r.tallied {
			names = append(names, at.String())
		}
		return "by the sum of " + strings.Join(names, ", ")
	case m.deletesNothing(e):
		return "not judged: there is no row to delete, until you add one under `tables`"
	case followed:
		return "followed into its consumers"
	case e.Class == ledger.State:
		return "by final value"
	case e.Class == ledger.Message:
		return "as a message that leaves the stack"
	case e.Token != "":
		return "by count, once for each token"
	}
	return "by count"
}

func (m *Model) deletesNothing(e entry) bool {
	return e.Class == ledger.State && e.Before+e.After == "" && m.app.Stack.Table(e.Resource) != nil
}
