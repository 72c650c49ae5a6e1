package reconcile

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/aftermath/aftermath/ledger"
)

// busy makes every sort of write. With dice, it goes wrong in some of them, in ways that no one planned for.
func busy(dice *rand.Rand, wrong map[string]bool) consumer {
	return handling(func(r *run, p payment) bool {
		writes := []struct {
			resource string
			body     row
			make     func(resource string, body row)
		}{
			{"Table", row{"status": "PAID", "amount": p.Amount, "a.b": 1}, func(resource string, body row) {
				r.write(change{resource: resource, key: "paid#" + p.ID, set: body})
			}},
			{"Totals", row{"amount": p.Amount}, func(resource string, body row) {
				by, _ := body["amount"].(int)
				r.write(change{resource: resource, key: p.Account, add: map[string]int{"balance": by}})
			}},
			{"Topic", row{"id": p.ID, "type": "Paid", "amount": p.Amount}, func(resource string, body row) { r.send(resource, body) }},
			{"API", row{"id": p.ID, "currency": "EUR", "amount": p.Amount}, func(resource string, body row) { r.postTo(resource, body, "") }},
		}
		for _, w := range writes {
			w.body["at"] = r.now().Unix()
			other := maps.Clone(w.body)
			other["amount"] = p.Amount + 1000
			mistake := -1
			if r.variant == "" {
				mistake = dice.IntN(40)
			}
			switch {
			case mistake < 0 || mistake > 5:
				w.make(w.resource, w.body)
				continue
			case mistake == 0:
			case mistake == 1:
				w.make(w.resource, other)
			case mistake == 2:
				w.make(w.resource, w.body)
				w.make(w.resource, other)
			case mistake == 3:
				delete(other, "amount")
				w.make(w.resource, other)
			case mistake == 4:
				other["note"] = "again"
				w.make(w.resource, other)
			default:
				w.make(w.resource, w.body)
				w.resource += "Elsewhere"
				w.make(w.resource, w.body)
			}
			wrong[w.resource] = true
		}
		return true
	})
}

// reported lists the resources that a result says anything of.
func reported(result ledger.Result) map[string]bool {
	all := map[string]bool{}
	for _, f := range result.Findings {
		all[f.Resource] = true
	}
	for _, q := range result.Questions {
		all[q.Resource] = true
	}
	for _, e := range result.Excused {
		all[e.Resource] = true
	}
	return all
}

func TestEveryDifferenceIsAFindingAnExcuseOrAQuestion(t *testing.T) {
	endings := map[string]int{}
	reference := busy(nil, nil).reference(t)
	for seed := range uint64(300) {
		wrong := map[string]bool{}
		r := busy(rand.New(rand.NewPCG(seed, 1)), wrong).start(reference.items, "", reference.Model)
		inOrder(r)
		result, err := reference.Reconcile(r.end())
		if err != nil {
			t.Fatal(err)
		}
		// From outside: the result names just the resources in which the handler went wrong.
		if got := reported(result); !maps.Equal(got, wrong) {
			t.Fatalf("seed %d: went wrong in %v, and the result names %v", seed, wrong, got)
		}
		// From inside: each difference has one ending, and the result has it under that very effect.
		c, _, _ := reference.historyOf(r.end()).examine()
		for _, d := range c.differences {
			ending := endingOf(d, result)
			if endings[ending]++; ending == "" {
				t.Fatalf("seed %d: nothing is said of %+v", seed, reference.evidence(d))
			}
		}
		for _, q := range result.Questions {
			if q.Suggestion == nil || result.Verdict() == ledger.Pass {
				t.Fatalf("seed %d: %q needs an answer, and must not pass", seed, q.Summary)
			}
		}
	}
	if len(endings) != 3 {
		t.Errorf("the runs should show all three endings: %v", endings)
	}
}

func endingOf(d *difference, result ledger.Result) string {
	e := d.effect()
	switch {
	case d.excuse != nil:
		if slices.Contains(result.Excused, ledger.Excuse{Rule: d.excuse.name, Function: e.function, Operation: e.operation, Resource: e.resource, Runs: 1}) {
			return "excused"
		}
	case d.kind == "":
		if slices.ContainsFunc(result.Questions, func(q ledger.Question) bool { return effect{q.Function, q.Operation, q.Resource} == e }) {
			return "question"
		}
	case slices.ContainsFunc(result.Findings, func(f ledger.Finding) bool { return effect{f.Function, f.Operation, f.Resource} == e }):
		return "finding"
	}
	return ""
}

func TestTheChecksGiveTheSameInAnyOrder(t *testing.T) {
	reference := busy(nil, nil).reference(t)
	for seed := range uint64(40) {
		r := busy(rand.New(rand.NewPCG(seed, 2)), map[string]bool{}).start(reference.items, "", reference.Model)
		failingOnce("API")(r)
		h := reference.historyOf(r.end())
		c, forwards, err := h.examine()
		if err != nil {
			t.Fatal(err)
		}
		var backwards []breach
		for _, check := range slices.Backward(checks) {
			backwards = append(backwards, check(h, c)...)
		}
		summaries := func(all []breach) (texts []string) {
			for _, b := range all {
				texts = append(texts, fmt.Sprint(b.id(), b.items, b.summary))
			}
			return slices.Sorted(slices.Values(texts))
		}
		if !slices.Equal(summaries(forwards), summaries(backwards)) {
			t.Fatalf("seed %d: %q\nbut backwards %q", seed, summaries(forwards), summaries(backwards))
		}
	}
}
