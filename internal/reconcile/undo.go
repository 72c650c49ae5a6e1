package reconcile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

var undoing = regexp.MustCompile(`(?i)refund|void|cancel|revers|revert|rollback|undo|release|revoke|stop|terminate|delete`)

// checkUndone doubts a completed item whose failure path took back an action that was not made anew,
// as when a charge is refunded and the retry's charge is deduplicated. Only the call's name says that
// it takes something back, so this is no finding.
func (g *judgement) checkUndone() {
	for _, item := range g.wellFormed {
		t := g.trails[item.ID]
		acted := slices.ContainsFunc(t.writes, func(w need) bool { return w.Class == ledger.Action })
		if !acted || g.isOpen(t) {
			continue
		}
		if action, undo, found := g.undone(t); found {
			g.doubts = append(g.doubts, fmt.Sprintf(
				"%s %s may have undone %s %s for %s, which completed without that being accepted again. "+
					"If so, the work is lost: undo only work that will not be retried. If not, give the first `expect: ignore` under `effects`",
				undo.call.Operation, undo.Resource, action.call.Operation, action.Resource, t.ID))
			return
		}
	}
}

func (g *judgement) undone(t *trail) (action, undo write, found bool) {
	isClean := func(w need) bool { return g.made[g.kind(w.call.Operation, w.Entry)] }
	for i, w := range t.writes {
		service, name := w.address()
		if !w.landed() || w.Class == ledger.Message || !undoing.MatchString(name) || isClean(w) {
			continue
		}
		for _, earlier := range slices.Backward(t.writes[:i]) {
			if at, _ := earlier.address(); at != service || !earlier.landed() || earlier.Class != ledger.Action || !isClean(earlier) {
				continue
			}
			if !slices.ContainsFunc(t.writes[i:], func(later need) bool { return later.landed() && later.target == earlier.target }) {
				return earlier.write, w.write, true
			}
		}
	}
	return write{}, write{}, false
}

// address splits a call into the AWS service or host that it went to, and what it asked of that.
func (w write) address() (service, name string) {
	if service, name, isAWS := strings.Cut(w.call.Operation, ":"); isAWS {
		return service, name
	}
	_, url, _ := strings.Cut(w.Resource, "://")
	host, path, _ := strings.Cut(url, "/")
	return host, w.call.Operation + " " + path
}
