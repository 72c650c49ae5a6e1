package reconcile

import (
	"fmt"
	"maps"
	"testing"
)

// altered is a charge with some fields replaced, and those that are nil dropped.
func altered(p payment, changes row) row {
	body := row{"id": p.ID, "amount": p.Amount, "status": "paid", "reference": "try-0", "secure": true}
	maps.Copy(body, changes)
	maps.DeleteFunc(body, func(_ string, v any) bool { return v == nil })
	return body
}

func TestASecondCallIsADuplicateOrAQuestionAndNeverAPass(t *testing.T) {
	for name, c := range map[string]struct {
		second row
		want   string
	}{
		"renumbered":    {row{"reference": "try-1"}, "duplicate"},
		"added field":   {row{"retry": "yes"}, "duplicate"},
		"dropped field": {row{"secure": nil}, "duplicate"},
		"other words":   {row{"status": "delayed"}, "question"},
		"other shape":   {row{"amount": nil, "error": "timeout"}, "question"},
	} {
		t.Run(name, func(t *testing.T) {
			handling(func(r *run, p payment) bool {
				r.post(altered(p, nil), p.ID)
				if r.variant == "" && p.ID == b {
					r.loseReply()
					r.post(altered(p, c.second), p.ID+"-again")
				}
				return true
			}).expectOf(t, inOrder, c.want)
		})
	}
}

func TestASecondChargeIsNotExcusedByADroppedField(t *testing.T) {
	dropping := func(field string) consumer {
		return handling(func(r *run, p payment) bool {
			if r.variant == "" && r.receives[p.ID] > 1 {
				return r.post(altered(p, row{field: nil}), "")
			}
			return r.post(altered(p, nil), "")
		})
	}
	dropping("secure").expectOf(t, repeating, "duplicate")
	dropping("amount").expectOf(t, repeating, "question")
}

func TestAnAttributeWithAChangingNameIsStillJudged(t *testing.T) {
	naming := func(name func(*run, payment) string) consumer {
		return handling(func(r *run, p payment) bool { return r.write(change{key: p.ID, set: row{name(r, p): p.Amount}}) })
	}
	naming(func(_ *run, p payment) string { return "paid" + p.ID }).expectOf(t, repeating, "")
	naming(func(r *run, _ payment) string { return fmt.Sprint("paid", r.now().Unix()) }).expectOf(t, repeating, "duplicate")
	naming(func(r *run, p payment) string { return fmt.Sprint("paid", len(r.read(p.ID))) }).expectOf(t, repeating, "diverged")
}
