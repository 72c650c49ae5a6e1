package reconcile

import (
	"fmt"
	"testing"
)

func TestATimeInATextHidesNoAmount(t *testing.T) {
	for name, format := range map[string]func(at any, cents int) string{
		"xml":      func(at any, cents int) string { return fmt.Sprintf("<At>%s</At><Amt>%d</Amt>", at, cents) },
		"sentence": func(at any, cents int) string { return fmt.Sprintf("On %s: $%d.%02d", at, cents/100, cents%100) },
	} {
		t.Run(name, func(t *testing.T) {
			statement := func(onRepeat int) consumer {
				return handling(func(r *run, p payment) bool {
					if r.receives[p.ID] > 1 {
						p.Amount *= onRepeat
					}
					return r.write(change{key: p.ID, set: row{"text": format(r.now(), p.Amount)}})
				})
			}
			statement(1).expectOf(t, repeating, "")
			statement(2).expectOf(t, repeating, "diverged")
		})
	}
}

func TestATimeInATextHidesNothingThatDoesNotMoveWithIt(t *testing.T) {
	logging := handling(func(r *run, p payment) bool {
		text := fmt.Sprintf("at %d invocation %d paid %d", r.now().Unix(), 10+len(r.journal.Invocations), p.Amount)
		return r.write(change{key: p.ID, set: row{"text": text}})
	})
	logging.expectOf(t, repeating, "diverged")
}

func TestATimeInATextHidesNoVersion(t *testing.T) {
	page := handling(func(r *run, p payment) bool {
		return r.write(change{key: p.Account, set: row{"page": fmt.Sprintf("%s revision %d", r.now(), p.Version)}})
	})
	page.expectOf(t, inOrder, "")
	page.expectOf(t, repeating, "order")
}

func TestAPlaceholderForATimeOrAnIDIsNoNoise(t *testing.T) {
	storing := func(clean func(*run) any, onRepeat any) consumer {
		return handling(func(r *run, p payment) bool {
			v := clean(r)
			if r.variant == "" && r.receives[p.ID] > 1 {
				v = onRepeat
			}
			return r.write(change{key: p.ID, set: row{"v": v}})
		})
	}
	unix := func(r *run) any { return r.now().Unix() }
	storing(unix, 1900000000).expectOf(t, repeating, "")
	storing(unix, 0).expectOf(t, repeating, "diverged")
	storing(func(r *run) any { return r.now() }, "UNKNOWN").expectOf(t, repeating, "diverged")
	storing(func(r *run) any { return float64(r.now().Unix()) / 7e9 }, 0).expectOf(t, repeating, "")
}
