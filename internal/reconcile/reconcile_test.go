package reconcile

import (
	"slices"
	"testing"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

func marker(r *run, p payment) change {
	return change{key: "paid#" + p.ID, set: row{"at": r.now()}, only: isNew}
}

func addition(p payment) change {
	return change{key: p.Account, add: map[string]int{"balance": p.Amount}}
}

func credit(r *run, p payment) bool { return r.write(marker(r, p), addition(p)) }

func charge(r *run, p payment) bool { return r.post(p, p.ID) }

func handling(handle func(*run, payment) bool) consumer { return consumer{handle: handle} }

func inOrder(r *run) { r.deliver(a, b, c, d) }

func repeating(r *run) { r.deliverEach(a, b, c, d, b) }

// failingOnce refuses the second item's writes to a resource, and delivers it again if it is returned.
func failingOnce(resource string) func(*run) {
	return func(r *run) {
		r.refuse(b, resource)
		r.deliver(a, b, c, d)
		for _, attempt := range r.journal.Invocations[0].Attempts {
			if attempt.Returned {
				r.deliver(attempt.Items...)
			}
		}
	}
}

func TestARepeatIsADuplicateOnlyWhenItsEffectLandsAgain(t *testing.T) {
	for name, twins := range map[string][2]func(*run, payment) bool{
		"a counter": {credit, func(r *run, p payment) bool { return r.write(addition(p)) }},
		"a POST":    {charge, func(r *run, p payment) bool { return r.post(p, r.now().String()) }},
		"a row": {
			func(r *run, p payment) bool { return r.write(change{key: p.ID, set: row{"at": r.now()}}) },
			func(r *run, p payment) bool { return r.write(change{key: r.now().String(), set: row{"id": p.ID}}) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			if l := handling(twins[0]).expectOf(t, repeating, "").Ledger; l.Completed != 4 || l.Repeated != 1 {
				t.Errorf("ledger: %+v", l)
			}
			handling(twins[1]).expectOf(t, repeating, "duplicate")
		})
	}
}

func TestAnExtraMessageIsOnlyARepeat(t *testing.T) {
	notify := handling(func(r *run, p payment) bool { return r.send("Topic", p) })
	notify.expectOf(t, inOrder, "")
	notify.expectOf(t, repeating, "repeat?")
	notify.expect = map[string]stack.Expectation{"Topic": stack.Once}
	notify.expectOf(t, repeating, "duplicate")
	notify.expect["Topic"] = stack.AtLeastOnce
	notify.expectOf(t, repeating, "")
}

func TestASwallowedErrorLosesItsItem(t *testing.T) {
	handling(credit).expectOf(t, failingOnce("Table"), "")
	swallowing := handling(func(r *run, p payment) bool { credit(r, p); return true })
	result := swallowing.expectOf(t, failingOnce("Table"), "lost, retry-set")
	if l := result.Ledger; l.Lost != 1 || l.Amounts.Lost != "501" || !slices.Equal(result.Findings[0].Items, []string{b}) {
		t.Errorf("ledger: %+v", l)
	}
}

func TestAMarkerBeforeTheWorkLosesIt(t *testing.T) {
	handling(func(r *run, p payment) bool { return charge(r, p) && r.write(marker(r, p)) }).expectOf(t, failingOnce("API"), "")
	handling(func(r *run, p payment) bool {
		return r.transact(marker(r, p)) == ledger.Declined || charge(r, p)
	}).expectOf(t, failingOnce("API"), "lost")
}

func TestASharedKeyLosesWorkWithNoFault(t *testing.T) {
	handling(charge).expectOf(t, inOrder, "")
	handling(func(r *run, p payment) bool { return r.post(p, p.Account) }).expectOf(t, inOrder, "lost")
}

func TestTotalsMustGrowByTheAmounts(t *testing.T) {
	totals := []stack.Total{{Table: "Table", Attribute: "balance"}}
	consumer{handle: credit, totals: totals}.expectOf(t, inOrder, "")
	consumer{totals: totals, handle: func(r *run, p payment) bool {
		p.Amount /= 10
		return credit(r, p)
	}}.expectOf(t, inOrder, "lost")
}

func TestTheHighestVersionMustWin(t *testing.T) {
	store := func(guarded bool) consumer {
		return handling(func(r *run, p payment) bool {
			return r.write(change{key: p.Account, set: row{"version": p.Version, "last": p.ID}, only: func(stored row) bool {
				return !guarded || stored == nil || stored["version"].(int) < p.Version
			}})
		})
	}
	store(true).expectOf(t, failingOnce("Table"), "")
	store(false).expectOf(t, failingOnce("Table"), "order")
}

func TestAFIFOGroupWaitsBehindAFailure(t *testing.T) {
	fifo := consumer{handle: credit, fifo: true}
	fifo.expectOf(t, func(r *run) {
		r.refuse(b, "Table")
		r.deliver(a, b)
		r.deliver(b, c, d)
	}, "")
	fifo.expectOf(t, failingOnce("Table"), "order, retry-set")
}

func TestARunningBalanceMayFollowAnyOrder(t *testing.T) {
	entry := func(r *run, p payment) change {
		balance, _ := r.read(p.Account)["balance"].(int)
		return change{key: p.ID, set: row{"after": balance + p.Amount}, only: isNew}
	}
	handling(func(r *run, p payment) bool { return r.write(entry(r, p), addition(p)) }).expectOf(t, failingOnce("Table"), "")
	handling(func(r *run, p payment) bool {
		return credit(r, p) && r.write(change{key: p.ID, set: row{"after": r.read(p.Account)["balance"]}})
	}).expectOf(t, repeating, "diverged")
}

func TestQuarantineIsCollateralUnlessAFaultHitTheItem(t *testing.T) {
	failing := func(victim string) func(*run) {
		return func(r *run) {
			r.refuse(b, "Table")
			r.deliver(b, c)
			r.quarantine(victim)
			r.deliverEach(a, d, map[string]string{b: c, c: b}[victim])
		}
	}
	allOrNothing := consumer{handleBatch: func(r *run, batch []payment) bool {
		return !slices.ContainsFunc(batch, func(p payment) bool { return !credit(r, p) })
	}}
	if l := allOrNothing.expectOf(t, failing(b), "retry-set?").Ledger; l.Quarantined != 1 {
		t.Errorf("ledger: %+v", l)
	}
	allOrNothing.expectOf(t, failing(c), "collateral, retry-set?")
}

func TestWhatTheTransportDoesWithAFailure(t *testing.T) {
	for want, ending := range map[string]func(*run){
		"":        func(r *run) { r.quarantine(b) },
		"lost":    func(r *run) { r.event(ledger.Dropped, "Queue", b) },
		"capture": func(r *run) { r.event(ledger.CaptureFailed, "DLQ", b) },
		"snowball": func(r *run) {
			r.event(ledger.Cycling, "Queue", b)
			r.copies = []ledger.Copy{{Items: []string{b}, Place: "Queue", Function: "Consumer"}}
		},
	} {
		handling(credit).expectOf(t, func(r *run) {
			r.refuse(b, "Table")
			r.deliver(a, b, c, d)
			ending(r)
		}, want)
	}
}

func TestACleanRunThatFailsOrDoesNothingIsInDoubt(t *testing.T) {
	handling(func(*run, payment) bool { return true }).expectOf(t, inOrder, "doubt")
	handling(func(r *run, p payment) bool { return !credit(r, p) }).expectOf(t, inOrder, "doubt")
}
