package reconcile

import (
	"maps"
	"testing"
)

// changed is a charge with some fields replaced, and those that are nil dropped.
func changed(p payment, changes row) row {
	body := row{"id": p.ID, "amount": p.Amount, "status": "paid", "reference": "try-0", "secure": true}
	maps.Copy(body, changes)
	maps.DeleteFunc(body, func(_ string, v any) bool { return v == nil })
	return body
}

func TestARetriedCallIsNoNoticeOfFailure(t *testing.T) {
	for name, c := range map[string]struct {
		second row
		want   string
	}{
		"renumbered":    {row{"reference": "try-1"}, "duplicate"},
		"added field":   {row{"retry": "yes"}, "duplicate"},
		"dropped field": {row{"secure": nil}, "duplicate"},
		"other words":   {row{"status": "delayed"}, ""},
		"other shape":   {row{"amount": nil, "error": "timeout"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			handling(func(r *run, p payment) bool {
				r.post(changed(p, nil), p.ID)
				if r.variant == "" && p.ID == b {
					r.loseReply()
					r.post(changed(p, c.second), p.ID+"-again")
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
				return r.post(changed(p, row{field: nil}), "")
			}
			return r.post(changed(p, nil), "")
		})
	}
	dropping("secure").expectOf(t, repeating, "duplicate")
	dropping("amount").expectOf(t, repeating, "")
}
