package reconcile

import (
	"fmt"
	"testing"
)

// appending adds each item to a list, once.
func appending(name string) func(*run, payment) bool {
	return func(r *run, p payment) bool {
		ids, _ := r.read(name)["ids"].([]string)
		return r.write(change{key: name + "#" + p.ID, set: row{}, only: isNew}, change{key: name, set: row{"ids": append(ids[:len(ids):len(ids)], p.ID)}})
	}
}

func TestEachConsumerMayGetTheItemsInItsOwnOrder(t *testing.T) {
	script := func(r *run) {
		r.deliver(a, b, c, d)
		r.deliverAlso(c, a, d, b)
	}
	consumer{handle: appending("first"), also: appending("second")}.expectOf(t, script, "")

	// One consumer has one order, however many histories it keeps.
	both := handling(func(r *run, p payment) bool {
		return appending("first")(r, p) && (p.ID == b && r.receives[b] == 1 && r.variant == "" || appending("second")(r, p))
	})
	both.expectOf(t, repeating, "diverged")
}

func TestOnlyAFIFOConsumerIsOwedTheOrderOfTheSource(t *testing.T) {
	script := func(regrouped bool) func(*run) {
		return func(r *run) {
			r.deliver(a, b, c, d)
			r.fifo = false
			r.deliverAlso(a, c, b, d)
			for i, attempt := range r.journal.Invocations[1].Attempts {
				if regrouped {
					r.journal.Invocations[1].Attempts[i].Group = attempt.Items[0]
				}
			}
		}
	}
	pipeline := consumer{fifo: true, handle: credit, also: appending("second")}
	pipeline.expectOf(t, script(false), "")
	pipeline.expectOf(t, script(true), "order")
}

func TestSendingAFailureToTheBackOfAFIFOQueueBreaksItsOrder(t *testing.T) {
	requeueing := consumer{fifo: true, handle: func(r *run, p payment) bool { return credit(r, p) || r.send("Queue", p) }}
	script := func(failing string) func(*run) {
		return func(r *run) {
			r.refuse(failing, "Table")
			r.deliver(a, b, c, d)
			r.deliver(failing)
		}
	}
	requeueing.expectOf(t, script(c), "")
	requeueing.expectOf(t, script(b), "order, retry-set")
}

func TestAnExtraEntryThatRenumbersTheRestLosesNoneOfThem(t *testing.T) {
	numbered := handling(func(r *run, p payment) bool {
		n := 1
		for r.read(fmt.Sprint("entry#", n)) != nil {
			n++
		}
		return r.write(change{key: fmt.Sprint("entry#", n), set: row{"id": p.ID}})
	})
	numbered.expectOf(t, func(r *run) { r.deliverEach(b, a, d, c) }, "")
	numbered.expectOf(t, func(r *run) { r.deliverEach(a, b, b, c, d) }, "duplicate")
}

func TestAnOlderItemMayNotDeleteANewerVersionsRow(t *testing.T) {
	keepingOne := func(doomed func(other, own int) bool) consumer {
		return handling(func(r *run, p payment) bool {
			name := func(version int) string { return fmt.Sprint(p.Account, "#v", version) }
			done := r.write(change{key: name(p.Version), set: row{"id": p.ID}})
			for version := range len(payments) + 1 {
				if r.read(name(version)) != nil && doomed(version, p.Version) {
					r.write(change{key: name(version)})
				}
			}
			return done
		})
	}
	late := func(r *run) { r.deliverEach(a, c, b, d) }
	keepingOne(func(other, own int) bool { return other < own }).expectOf(t, late, "")
	keepingOne(func(other, own int) bool { return other != own }).expectOf(t, late, "order")
}
