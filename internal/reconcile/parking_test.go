package reconcile

import "testing"

func TestAParkedCopyCountsOnlyWhileItIsThere(t *testing.T) {
	parking := func(park func(*run, payment) bool) consumer {
		return handling(func(r *run, p payment) bool { return charge(r, p) || park(r, p) })
	}
	twoFail := func(r *run) { r.refuse(b, "API"); r.refuse(c, "API"); inOrder(r) }
	under := func(key string, p payment) change { return change{key: "failed#" + key, set: row{"body": encode(p)}} }

	for name, c := range map[string]struct {
		park              func(*run, payment) bool
		want              string
		quarantined, lost int
	}{
		"a key of its own": {func(r *run, p payment) bool { return r.write(under(p.ID, p)) }, "", 2, 0},
		"updated": {func(r *run, p payment) bool {
			return r.write(under(p.ID, p)) && r.write(change{key: "failed#" + p.ID, set: row{"seen": true}})
		}, "", 2, 0},
		"side by side in one row": {func(r *run, p payment) bool {
			return r.write(change{key: "failed#all", set: row{p.ID: encode(p)}})
		}, "", 2, 0},
		"a shared key": {func(r *run, p payment) bool { return r.write(under(p.Account, p)) }, "lost, retry-set", 1, 1},
		"deleted": {func(r *run, p payment) bool {
			return r.write(under(p.ID, p)) && r.write(change{key: "failed#" + p.ID})
		}, "lost, retry-set", 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			if l := parking(c.park).expectOf(t, twoFail, c.want).Ledger; l.Quarantined != c.quarantined || l.Lost != c.lost {
				t.Errorf("ledger: %+v", l)
			}
		})
	}
}
