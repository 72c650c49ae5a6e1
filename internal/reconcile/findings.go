package reconcile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/ledger"
)

// maxDifferences bounds the evidence that one finding carries.
const maxDifferences = 6

// findings keeps one finding of each kind and severity for a function, since in one run they have one cause.
type findings map[[3]string]*ledger.Finding

// add merges a finding into those known. The effect that sorts first names it, so that its id does
// not depend on the order of concurrent calls.
func (all findings) add(f ledger.Finding) {
	f.Severity = cmp.Or(f.Severity, ledger.Error)
	key := [3]string{string(f.Kind), string(f.Severity), f.Function}
	known := all[key]
	if known == nil {
		f.Items = slices.Clone(f.Items)
		all[key] = &f
		return
	}
	items, differences := append(known.Items, f.Items...), known.Differences
	for _, d := range f.Differences {
		if len(differences) < maxDifferences && !slices.Contains(differences, d) {
			differences = append(differences, d)
		}
	}
	if f.Resource+" "+f.Operation < known.Resource+" "+known.Operation {
		*known = f
	}
	known.Items, known.Differences = items, differences
}

func (all findings) has(kinds ...ledger.Kind) bool {
	for _, f := range all {
		if f.Severity == ledger.Error && slices.Contains(kinds, f.Kind) {
			return true
		}
	}
	return false
}

// kindOrder puts the harm before its mechanism.
var kindOrder = []ledger.Kind{
	ledger.KindLost, ledger.KindDuplicate, ledger.KindOrder, ledger.KindDiverged, ledger.KindSnowball,
	ledger.KindCollateral, ledger.KindCapture, ledger.KindRetrySet, ledger.KindRepeat,
}

func (all findings) list() []ledger.Finding {
	var list []ledger.Finding
	for _, f := range all {
		slices.Sort(f.Items)
		f.Items = slices.Compact(f.Items)
		list = append(list, f.Identify())
	}
	slices.SortFunc(list, func(a, b ledger.Finding) int {
		return cmp.Or(
			strings.Compare(string(a.Severity), string(b.Severity)),
			slices.Index(kindOrder, a.Kind)-slices.Index(kindOrder, b.Kind),
			strings.Compare(a.Function, b.Function))
	})
	return list
}

// OnlyExtraRows is true when all that a finding shows is rows or objects that a clean run lacks.
func OnlyExtraRows(f ledger.Finding) bool {
	return len(f.Differences) < maxDifferences && !slices.ContainsFunc(f.Differences, func(d ledger.Difference) bool {
		return d.Key == "" || d.Clean != "" && !copied.MatchString(d.Clean)
	})
}

// copied matches the side of a difference that counts the copies of a fact.
var copied = regexp.MustCompile(`^\d+ × `)

func (d mismatch) difference() ledger.Difference {
	one := d.either()
	difference := ledger.Difference{Resource: one.resource(), Key: one.key}
	if d.copies[0] > 0 && d.copies[1] > 0 {
		difference.Clean, difference.Faulty = fmt.Sprintf("%d × %s", d.copies[0], one.text), fmt.Sprintf("%d × %s", d.copies[1], one.text)
		return difference
	}
	if d.want != nil {
		difference.Clean = d.want.text
	} else if one.isRow() {
		difference.Clean = one.before()
	}
	if d.got != nil {
		difference.Faulty = d.got.text
	} else if one.isRow() {
		difference.Faulty = one.before()
	}
	return difference
}
