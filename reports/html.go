package reports

import (
	"cmp"
	_ "embed"
	"fmt"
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
		"steps": func(beats []ledger.Beat) []labelledBeat { return stepsOf(beats, maxPageBeats, draw.LabelLength) },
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
	scenarioLine
	Drawing *drawing
	Beats   []ledger.Beat
	Faults  []ledger.FaultUse
	Open    bool
}

type drawing struct {
	Timeline *draw.Timeline
	Plots    []draw.Plot
}

func writeHTML(w io.Writer, r *Report) error {
	o := outlineOf(r)
	view := pageView{o, r.storyViews(o.Failures), r.storyViews(o.Others), r.runViews(o.Rows), gridOf(r.Coverage)}
	var body strings.Builder
	if err := page.Execute(io.MultiWriter(w, &body), view); err != nil {
		return err
	}
	return page.ExecuteTemplate(w, "ending", draw.RulesIn(body.String()))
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
func (r *Report) runViews(rows []scenarioLine) []runView {
	var views []runView
	open := 0
	for _, line := range rows {
		j := r.Journals[line.Name]
		if line.Ledger == nil && j == nil {
			continue
		}
		view := runView{scenarioLine: line, Drawing: drawingOf(j, line.Ledger, nil)}
		if j != nil {
			view.Faults = j.Faults
			view.Beats = j.Story(view.Drawing.Timeline.Items...)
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
	Calls  []gridCall
}

type gridCall struct {
	Coverage
	// Which tells it from the other calls to the same operation and resource, if there are any.
	Which string
}

// which numbers only the calls that a clean run makes more than once. A retry is not a second call.
func which(c Coverage, all []Coverage) string {
	var clean, recovery int
	for _, other := range all {
		switch {
		case other.Function != c.Function || other.Operation != c.Operation || other.Resource != c.Resource:
		case other.Recovery:
			recovery++
		default:
			clean++
		}
	}
	switch {
	case !c.Recovery && clean > 1:
		return fmt.Sprintf("call %d", c.Occurrence)
	case !c.Recovery:
		return ""
	case clean == 0 && recovery == 1:
		return "made only after a fault"
	case recovery == 1:
		return "made again after a fault"
	}
	return fmt.Sprintf("made after a fault, as call %d", c.Occurrence)
}

func gridOf(coverage []Coverage) grid {
	faults := map[string]ledger.Verdict{}
	var calls []gridCall
	for _, c := range coverage {
		maps.Copy(faults, c.Faults)
		calls = append(calls, gridCall{c, which(c, coverage)})
	}
	slices.SortStableFunc(calls, func(a, b gridCall) int { return cmp.Compare(a.Function, b.Function) })
	return grid{slices.Sorted(maps.Keys(faults)), calls}
}
