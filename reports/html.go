package reports

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/ledger"
)

// What a page shows of a long story and of a large value. The JSON files have the rest.
const (
	maxPageBeats       = 150
	maxPageValueLength = 2000
)

var (
	//go:embed page.html
	pageText string

	page = template.Must(template.New("").Funcs(draw.Funcs()).Funcs(template.FuncMap{
		"upper": func(v ledger.Verdict) string { return strings.ToUpper(string(v)) },
		"sides": sides, "totals": draw.Totals, "items": draw.Items,
		"abridged": func(beats []beat) []beat { return abridged(beats, maxPageBeats) },
	}).Parse(pageText))
)

type pageView struct {
	outline
	Failing, Passing []storyView
	Runs             []runView
	Grid             grid
}

type storyView struct {
	story
	Drawing *drawing
}

// A runView is the run whose ledger a scenario shows.
type runView struct {
	row
	Drawing *drawing
	Beats   []beat
	Faults  []ledger.FaultUse
	Open    bool
}

type drawing struct {
	Timeline *draw.Timeline
	Plots    []draw.Plot
}

func writeHTML(w io.Writer, r *Report) error {
	o := outlineOf(r)
	return page.Execute(w, pageView{o, r.storyViews(o.Failures), r.storyViews(o.Others), r.runViews(o.Rows), gridOf(r.Coverage)})
}

func drawingOf(j *ledger.Journal, l *ledger.Ledger, named []string) *drawing {
	if j == nil {
		return nil
	}
	return &drawing{draw.NewTimeline(j, l, named...), []draw.Plot{draw.BacklogAge(j), draw.Retries(j), draw.DeadLetters(j)}}
}

func (r *Report) storyViews(stories []story) []storyView {
	var views []storyView
	for _, st := range stories {
		var named []string
		for _, f := range st.Findings {
			named = append(named, f.Items...)
		}
		views = append(views, storyView{st, drawingOf(r.Journals[st.Cause], nil, named)})
	}
	return views
}

// runViews opens the first of the runs with the worst verdict.
func (r *Report) runViews(rows []row) []runView {
	var views []runView
	open := 0
	for _, line := range rows {
		j := r.Journals[line.Name]
		if line.Ledger == nil && j == nil {
			continue
		}
		view := runView{row: line, Drawing: drawingOf(j, line.Ledger, nil)}
		if j != nil {
			view.Faults = j.Faults
			for _, b := range j.Story(view.Drawing.Timeline.Items...) {
				view.Beats = append(view.Beats, beat{Beat: b})
			}
		}
		views = append(views, view)
		if worst := views[open].Counted; worst.Worse(line.Counted) != worst {
			open = len(views) - 1
		}
	}
	if len(views) > 0 {
		views[open].Open = true
	}
	return views
}

// RunOf returns the place of a scenario's run on the page, from 1, or 0 if it has none.
func (p pageView) RunOf(scenario string) int {
	return 1 + slices.IndexFunc(p.Runs, func(run runView) bool { return run.Name == scenario })
}

// A grid sets calls against faults.
type grid struct {
	Faults []string
	Calls  []Coverage
}

func gridOf(coverage []Coverage) grid {
	faults := map[string]ledger.Verdict{}
	for _, c := range coverage {
		maps.Copy(faults, c.Faults)
	}
	calls := slices.Clone(coverage)
	slices.SortStableFunc(calls, func(a, b Coverage) int { return cmp.Compare(a.Function, b.Function) })
	return grid{slices.Sorted(maps.Keys(faults)), calls}
}
