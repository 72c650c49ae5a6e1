package gate

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/ledger"
)

func TestAProbeIsLeftOutOnlyWhenItWouldRepeatARun(t *testing.T) {
	request := func(number int, singly bool, tables ...string) (sites []engine.Site) {
		for _, table := range tables {
			entry := ledger.Entry{Resource: table, Occurrence: 1, Items: []string{"a"}}
			sites = append(sites, engine.Site{Request: number, Call: faults.Call{Entry: entry, FailsSingly: singly}})
		}
		return sites
	}
	both := request(1, false, "Entries", "Accounts")
	at := func(site engine.Site, f faults.Fault) probe { return probeAt(site, aimed(f, site, "a")) }
	entry, account := at(both[0], faults.Refuse()), at(both[1], faults.Refuse())

	g := NewWithT(t)
	g.Expect(leaders([]probe{entry, at(both[1], faults.Throttle()), account})).To(Equal([]int{0, 1, 0}))
	for name, c := range map[string]struct {
		sites   []engine.Site
		repeats bool
	}{
		"a transaction":            {both, true},
		"a transaction, retried":   {slices.Concat(both, request(2, false, "Entries", "Accounts")), true},
		"a smaller one to fall to": {slices.Concat(both, request(2, false, "Accounts")), false},
		"a batch":                  {request(1, true, "Entries", "Accounts"), false},
		"a run that broke down":    {nil, false},
	} {
		g.Expect(account.wouldRepeat(entry, c.sites)).To(Equal(c.repeats), name)
	}
}
