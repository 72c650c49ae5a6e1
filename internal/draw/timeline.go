package draw

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/ledger"
)

// The sizes of a timeline, in pixels. The stylesheet has the two heights too.
const (
	laneHeight, axisHeight = 44, 20
	stepWidth              = 9
	leastWidth             = 900
	letterWidth            = 6
	// leastCaption is the fewest letters that are worth writing under a call.
	leastCaption = 7
	// A wait of at least longWait is drawn as a band that is waitSteps wide.
	longWait  = time.Second
	waitSteps = 5
)

// A Timeline shows a run with a lane for each item. Calls take milliseconds and retries wait for
// minutes, so it spaces what happened evenly, in order, and draws each long wait as a band.
type Timeline struct {
	// Items are those that have a lane of their own. In a large run each stands for all that fared alike.
	Items []string

	journal *ledger.Journal
	lanes   []*lane
	omitted int
}

// NewTimeline lays out a journal. The ledger, which may be nil, gives the fates. The named items stand out.
func NewTimeline(j *ledger.Journal, l *ledger.Ledger, named ...string) *Timeline {
	fates, isNamed := map[string]ledger.Fate{}, map[string]bool{}
	for _, line := range cmp.Or(l, &ledger.Ledger{}).Items {
		fates[line.ID] = line.Fate
	}
	for _, item := range named {
		isNamed[item] = true
	}
	lanes := lanesOf(j)
	for _, one := range lanes {
		one.Fate, one.Named = fates[one.Item], isNamed[one.Item]
	}
	t := &Timeline{journal: j}
	t.lanes, t.omitted = folded(lanes)
	for _, one := range t.lanes {
		one.abridge()
		t.Items = append(t.Items, one.Item)
	}
	labels := Labels(t.Items, LabelLength)
	for _, one := range t.lanes {
		one.Label = labels[one.Item]
	}
	return t
}

// A shape is a mark in its place. X and Width are percentages, so that the drawing fills its box.
type shape struct {
	Class, Title string
	// Label goes above it, and Caption below.
	Label, Caption string
	X, Width       string
	Y              int
}

// HTML draws the timeline as a figure.
func (t *Timeline) HTML() template.HTML {
	everyones := t.sharedMarks()
	a := t.newAxis(everyones)
	view := struct {
		Lanes                   []*lane
		Omitted, Width, Height  int
		Waits, Rules, Bars, All []shape
		Rows                    []shape
	}{Lanes: t.lanes, Omitted: t.omitted, Width: a.width(), Height: axisHeight + laneHeight*len(t.lanes), Waits: a.waits()}

	for _, m := range everyones {
		view.Rules = append(view.Rules, t.place(a, m, 0))
	}
	for i, l := range t.lanes {
		y := axisHeight + laneHeight*i + laneHeight/2
		view.Rows = append(view.Rows, shape{Y: y})
		free, room := math.MinInt, a.pixel(1)/letterWidth
		for _, m := range l.marks {
			s := t.place(a, m, y)
			if m.shape == "acknowledged" || m.shape == "returned" {
				s.Y -= 8
				view.Bars = append(view.Bars, s)
				continue
			}
			label := Clip(m.what, 24)
			at, half := a.pixel(a.steps[m.seq]), len(label)*(letterWidth+1)/2
			if (m.shape == "fault" || m.shape == "cut") && at-half >= free {
				s.Label, free = label, at+half
			}
			if room >= leastCaption {
				s.Caption = Clip(m.resource, room)
			}
			view.All = append(view.All, s)
		}
	}
	return render("timeline", view)
}

// sharedMarks are the faults and steps that concern no one item.
func (t *Timeline) sharedMarks() []mark {
	shared := &lane{}
	for _, e := range t.journal.Events {
		if len(e.Items) == 0 && (e.Kind == ledger.Hit || e.Kind == ledger.Step) {
			shared.marks = append(shared.marks, eventMark(e))
		}
	}
	shared.abridge()
	return shared.marks
}

func (t *Timeline) place(a axis, m mark, y int) shape {
	title := Span(m.at.Sub(t.journal.Start).Seconds()) + " " + strings.TrimSpace(m.what)
	if m.detail != "" {
		title += ": " + m.detail
	}
	from := a.steps[m.seq]
	return shape{Class: m.shape, Title: title, X: a.percent(from), Width: a.percent(max(a.steps[m.endSeq]-from, 1)), Y: y}
}

// An axis gives each record that is drawn a step, by its Seq.
type axis struct {
	steps  map[int]int
	length int
	// pauses are the long waits, by the step at which they begin.
	pauses map[int]time.Duration
}

func (t *Timeline) newAxis(marks []mark) axis {
	marks = slices.Clone(marks)
	for _, l := range t.lanes {
		marks = append(marks, l.marks...)
	}
	times := map[int]time.Time{}
	for _, m := range marks {
		times[m.seq] = m.at
		if m.endSeq > m.seq {
			times[m.endSeq] = m.end
		}
	}
	a := axis{steps: map[int]int{}, pauses: map[int]time.Duration{}, length: 1}
	last := t.journal.Start
	for _, seq := range slices.Sorted(maps.Keys(times)) {
		if wait := times[seq].Sub(last); wait >= longWait {
			a.pauses[a.length] = wait
			a.length += waitSteps + 1
		}
		a.steps[seq], last = a.length, times[seq]
		a.length++
	}
	return a
}

func (a axis) width() int { return max(a.length*stepWidth, leastWidth) }

func (a axis) pixel(step int) int { return step * a.width() / a.length }

func (a axis) percent(steps int) string {
	return fmt.Sprintf("%.3f%%", 100*float64(steps)/float64(a.length))
}

func (a axis) waits() []shape {
	var bands []shape
	for _, step := range slices.Sorted(maps.Keys(a.pauses)) {
		length := Span(a.pauses[step].Round(time.Second).Seconds())
		bands = append(bands, shape{X: a.percent(step), Width: a.percent(waitSteps), Label: "+" + length})
	}
	return bands
}
