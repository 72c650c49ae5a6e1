package reconcile

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

func TestCountersByTheMinuteAreJudgedByTheirSum(t *testing.T) {
	bucket := func(r *run, p payment) change {
		return change{key: "minute#" + r.now().Truncate(7*time.Minute).String(), add: map[string]int{"total": p.Amount}}
	}
	guarded := handling(func(r *run, p payment) bool { return r.write(marker(r, p), bucket(r, p)) })
	guarded.expectOf(t, failingOnce("Table"), "")
	guarded.expectOf(t, repeating, "")
	handling(func(r *run, p payment) bool { return r.write(bucket(r, p)) }).expectOf(t, repeating, "duplicate")
}

func TestAReportForEachBatchIsJudgedByItsSum(t *testing.T) {
	for name, measure := range map[string]func(payment) int{"amount": func(p payment) int { return p.Amount }, "count": func(payment) int { return 1 }} {
		t.Run(name, func(t *testing.T) {
			usage := consumer{handleBatch: func(r *run, batch []payment) bool {
				quantity := 0
				for _, p := range batch {
					quantity += measure(p)
				}
				r.post(row{"quantity": quantity}, "")
				return true
			}}
			usage.expectOf(t, func(r *run) { r.deliver(a, b, c); r.deliver(d) }, "")
			usage.expectOf(t, func(r *run) { r.deliver(a, b, c); r.deliver(d, b) }, "duplicate")
			usage.expectOf(t, func(r *run) { r.deliver(a); r.refuse(b, "API"); r.deliver(b, c, d) }, "lost, retry-set")
		})
	}
}

func TestALogOfOtherOutcomesIsNoDuplicate(t *testing.T) {
	logging := func(repeat row) consumer {
		return handling(func(r *run, p payment) bool {
			line := change{key: p.ID + "#" + r.now().String(), set: row{"outcome": "APPLIED", "amount": 0}}
			if r.transact(marker(r, p), addition(p)) == ledger.Declined {
				line.set = repeat
			}
			return r.write(line)
		})
	}
	logging(row{"outcome": "SKIPPED", "amount": 0}).expectOf(t, repeating, "")
	logging(row{"outcome": "APPLIED", "amount": 0}).expectOf(t, repeating, "duplicate")
	logging(row{"outcome": "RETRIED", "amount": 501}).expectOf(t, repeating, "duplicate")
}

func TestAnAttributeThatOnlyFailuresFillIsNotJudged(t *testing.T) {
	counting := func(attribute string) consumer {
		return consumer{seed: map[string]row{"acc-x": {"pk": "acc-x", "balance": 10, "repeats": 0}}, handle: func(r *run, p payment) bool {
			return r.transact(marker(r, p), addition(p)) == ledger.Landed || r.write(change{key: p.Account, add: map[string]int{attribute: 1}})
		}}
	}
	counting("repeats").expectOf(t, repeating, "")
	counting("balance").expectOf(t, repeating, "duplicate")
}

func TestALargerNumberIsNoDuplicateWhenNothingWasWrittenTwice(t *testing.T) {
	sized := consumer{handleBatch: func(r *run, batch []payment) bool {
		return !slices.ContainsFunc(batch, func(p payment) bool { return !r.write(change{key: p.ID, set: row{"fee": len(batch)}}) })
	}}
	sized.expectOf(t, repeating, "")
	sized.expectOf(t, inOrder, "diverged")
}

func TestAReceiptMayTellOfALaterBalance(t *testing.T) {
	receipts := func(onRetry row) consumer {
		return handling(func(r *run, p payment) bool {
			fresh := r.transact(marker(r, p), addition(p)) == ledger.Landed
			receipt := row{"id": p.ID, "type": "Paid", "amount": p.Amount, "balance": r.read(p.Account)["balance"]}
			for name, v := range onRetry {
				if !fresh {
					receipt[name] = v
				}
			}
			return r.send("Topic", receipt)
		})
	}
	receipts(nil).expectOf(t, failingOnce("Topic"), "")
	receipts(row{"retried": true}).expectOf(t, failingOnce("Topic"), "")
	receipts(row{"type": "AlreadyPaid"}).expectOf(t, failingOnce("Topic"), "lost")
	receipts(row{"amount": 0}).expectOf(t, failingOnce("Topic"), "diverged")
}

func TestOneTokenCannotServeTwoCalls(t *testing.T) {
	legs := func(second string) consumer {
		return handling(func(r *run, p payment) bool {
			return r.post(row{"id": p.ID, "leg": "debit"}, p.ID) && r.post(row{"id": p.ID, "leg": "credit"}, p.ID+second)
		})
	}
	legs("-credit").expectOf(t, repeating, "")
	legs("").expectOf(t, inOrder, "lost")
}

func isNewer(p payment) func(row) bool {
	return func(stored row) bool { return stored == nil || stored["version"].(int) < p.Version }
}

func TestAVersionCheckMustNotSkipAnAmount(t *testing.T) {
	skipping := handling(func(r *run, p payment) bool {
		return r.write(change{key: p.Account, set: row{"version": p.Version}, add: map[string]int{"balance": p.Amount}, only: isNewer(p)})
	})
	skipping.totals = []stack.Total{{Table: "Table", Attribute: "balance"}}
	skipping.expectOf(t, repeating, "")
	if items := skipping.expectOf(t, failingOnce("Table"), "lost").Findings[0].Items; !slices.Equal(items, []string{b}) {
		t.Errorf("lost %v", items)
	}
}

func TestASupersededItemIsNotLostWhenAnotherOverwrites(t *testing.T) {
	// The second item has read the row before the third wrote it.
	racing := handling(func(r *run, p payment) bool {
		return !isNewer(p)(r.read(p.Account)) && p.ID != b || r.write(change{key: p.Account, set: row{"version": p.Version}})
	})
	racing.expectOf(t, func(r *run) { r.deliverEach(b, c, a, d) }, "")
	racing.expectOf(t, func(r *run) { r.deliverEach(c, b, a, d) }, "order")
}

func TestATimeInALineOfCSVHidesNoOtherColumn(t *testing.T) {
	export := handling(func(r *run, p payment) bool {
		return r.write(change{key: p.Account, set: row{"line": fmt.Sprintf("%s,%d,%d", r.now(), p.Version, p.Amount)}})
	})
	export.expectOf(t, func(r *run) { r.deliverEach(a, b, c, d, c) }, "")
	export.expectOf(t, repeating, "order")
}

func TestAFailureInTheItemsOwnRowParksItOnlyWithItsBody(t *testing.T) {
	failing := func(keepsBody bool) consumer {
		return handling(func(r *run, p payment) bool {
			outcome := row{"status": "PAID", "amount": p.Amount}
			if !charge(r, p) {
				if outcome["status"] = "FAILED"; keepsBody {
					outcome["payload"] = encode(p)
				}
			}
			return r.write(change{key: p.ID, set: outcome})
		})
	}
	if l := failing(true).expectOf(t, failingOnce("API"), "").Ledger; l.Quarantined != 1 {
		t.Errorf("ledger: %+v", l)
	}
	failing(false).expectOf(t, failingOnce("API"), "lost, retry-set")
}

func TestAWriteLeftForALaterInvocationIsLost(t *testing.T) {
	// Clean runs end before the background work gets its turn.
	background := func(of func(payment) payment) consumer {
		return handling(func(r *run, p payment) bool {
			return credit(r, p) && (r.variant != "" || p.ID != d || charge(r, of(p)))
		})
	}
	script := func(r *run) { r.deliverEach(a, b, c, d) }
	background(func(p payment) payment { return p }).expectOf(t, script, "question")
	background(func(payment) payment { return payments[0] }).expectOf(t, script, "lost")
}

func TestNoiseThatEqualsAnAmountByChanceIsStillNoise(t *testing.T) {
	storing := func(attribute string) consumer {
		return handling(func(r *run, p payment) bool {
			stored := row{"amount": p.Amount, "second": r.now().Second()}
			if r.variant == "" && r.receives[p.ID] > 1 {
				stored[attribute] = payments[0].Amount
			}
			return r.write(change{key: p.ID, set: stored})
		})
	}
	storing("second").expectOf(t, repeating, "")
	storing("amount").expectOf(t, repeating, "diverged")
}

func TestAParkedBodyMayBeInBase64(t *testing.T) {
	parking := func(kept func(payment) string) consumer {
		return handling(func(r *run, p payment) bool {
			return charge(r, p) || r.write(change{key: "failed#" + p.ID, set: row{"kept": []byte(kept(p))}})
		})
	}
	parking(func(p payment) string { return encode(p) }).expectOf(t, failingOnce("API"), "")
	parking(func(p payment) string { return p.ID }).expectOf(t, failingOnce("API"), "lost, retry-set")
}

func TestOneIncrementForABatchBelongsToAllItsItems(t *testing.T) {
	summing := consumer{handleBatch: func(r *run, batch []payment) bool {
		total := payment{Account: "total"}
		for _, p := range batch {
			total.Amount += p.Amount
		}
		return r.write(addition(total))
	}}
	summing.expectOf(t, func(r *run) { r.refuse(a, "Table"); inOrder(r); inOrder(r) }, "")
	summing.expectOf(t, func(r *run) { inOrder(r); inOrder(r) }, "duplicate")
}

func TestAnOutboxRowIsNoQuarantine(t *testing.T) {
	outbox := func(checksSend bool) consumer {
		return handling(func(r *run, p payment) bool {
			return r.write(change{key: "outbox#" + p.ID, set: row{"body": encode(p)}}) &&
				(r.send("Topic", p) || !checksSend) && r.write(change{key: "outbox#" + p.ID})
		})
	}
	outbox(true).expectOf(t, failingOnce("Table"), "")
	outbox(false).expectOf(t, failingOnce("Topic"), "lost, retry-set")
}

func TestAConsumerOfTheDLQMustKeepWhatItTakes(t *testing.T) {
	burying := func(handle func(*run, payment) bool) func(*run) {
		return func(r *run) {
			r.refuse(b, "Table")
			r.deliver(a, b, c, d)
			r.event(ledger.Captured, "DLQ", b)
			r.invoke("Undertaker", "DLQ", handling(handle), b)
		}
	}
	files := func(r *run, p payment) bool { return r.write(change{key: "dead#" + p.ID, set: row{"body": encode(p)}}) }
	if l := handling(credit).expectOf(t, burying(files), "").Ledger; l.Quarantined != 1 {
		t.Errorf("ledger: %+v", l)
	}
	handling(credit).expectOf(t, burying(func(*run, payment) bool { return true }), "lost")
}

func TestDeletingAnObjectIsAnEffectButDeletingNoRowIsNot(t *testing.T) {
	tidying := func(resource string) consumer {
		return handling(func(r *run, p payment) bool {
			r.write(change{resource: resource, key: "pending#" + p.ID})
			return charge(r, p)
		})
	}
	tidying("Table").expectOf(t, failingOnce("Table"), "")
	tidying("Bucket").expectOf(t, failingOnce("Bucket"), "lost, retry-set")
	handling(func(r *run, p payment) bool { return r.write(change{resource: "Bucket", key: p.ID}) }).expectOf(t, repeating, "")
}
