package draw

import (
	"cmp"
	"html/template"
	"slices"

	"github.com/aftermath/aftermath/ledger"
)

// linesPerPage is how many items one fold lists. A browser lays out no fold that is closed.
const linesPerPage = 250

// A Figure is one number of a ledger.
type Figure struct {
	Name   string
	Count  int
	Amount string
}

// Figures lists what a ledger expected, then the five fates that sum to it, then what was repeated.
// A nil ledger gives zeros.
func Figures(l *ledger.Ledger) []Figure {
	l = cmp.Or(l, &ledger.Ledger{})
	a := cmp.Or(l.Amounts, &ledger.Amounts{})
	return []Figure{
		{"expected", l.Expected, a.Expected}, {"completed", l.Completed, a.Completed},
		{"quarantined", l.Quarantined, a.Quarantined}, {"pending", l.Pending, a.Pending},
		{"filtered", l.Filtered, a.Filtered}, {"lost", l.Lost, a.Lost}, {"repeated", l.Repeated, a.Repeated},
	}
}

// Totals draws a ledger's figures as a row of tiles.
func Totals(l *ledger.Ledger) template.HTML { return render("totals", Figures(l)) }

// Items lists every item of a ledger in closed folds, the troubled ones first.
func Items(l *ledger.Ledger) template.HTML {
	type page struct {
		From, To, Of int
		Lines        []ledger.Line
	}
	lines := slices.Clone(l.Items)
	slices.SortStableFunc(lines, func(a, b ledger.Line) int { return cmp.Compare(fateTrouble[b.Fate], fateTrouble[a.Fate]) })
	var pages []page
	for chunk := range slices.Chunk(lines, linesPerPage) {
		from := len(pages) * linesPerPage
		pages = append(pages, page{from + 1, from + len(chunk), len(lines), chunk})
	}
	return render("items", pages)
}
