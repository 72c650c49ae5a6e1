package draw

import (
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
)

// The area of a plot's lines, in the units of its viewBox.
const (
	plotLeft, plotWidth = 48, 300
	plotTop, plotHeight = 12, 110
	seriesColours       = 5
)

// A Plot shows values over a run's simulated time.
type Plot struct {
	Title string
	// Seconds is the length of the run.
	Seconds float64
	// Durations is set when the values are seconds, and not counts.
	Durations bool
	Series    []Series
	// Faults and Steps are the times at which a fault fired and at which somebody acted.
	Faults, Steps []float64
	// Empty is said in place of the key when there is no series.
	Empty string
}

// A Series is zero until its first point, and keeps each value until the next.
type Series struct {
	Name string
	// Points are in time order.
	Points []Point
}

// A Point is a value at some seconds from the start of the run.
type Point struct{ Seconds, Value float64 }

// HTML draws the plot as a figure. Its size does not grow with the number of points.
func (p Plot) HTML() template.HTML {
	type line struct {
		Name, Path, Peak string
		Colour           int
	}
	view := struct {
		Plot
		Lines            []line
		Top, Middle      string
		Half             float64
		FaultsAt, StepAt string
	}{Plot: p, Half: p.Seconds / 2, FaultsAt: p.rules(p.Faults, 0, 7), StepAt: p.rules(p.Steps, plotTop, plotHeight)}

	peak := 0.0
	for _, s := range p.Series {
		peak = max(peak, s.peak())
	}
	top := p.ceiling(peak)
	view.Top, view.Middle = p.format(top), p.format(top/2)
	for i, s := range p.Series {
		view.Lines = append(view.Lines, line{s.Name, p.path(s, top), p.format(s.peak()), i % seriesColours})
	}
	return render("plot", view)
}

func (s Series) peak() float64 {
	peak := 0.0
	for _, point := range s.Points {
		peak = max(peak, point.Value)
	}
	return peak
}

// ceiling returns a round number, at least peak, whose half is whole too.
func (p Plot) ceiling(peak float64) float64 {
	unit := 1.0
	for _, larger := range []float64{60, 3600, 86400} {
		if p.Durations && peak > larger {
			unit = larger
		}
	}
	for scale := unit; ; scale *= 10 {
		for _, step := range []float64{2, 4, 6, 8, 10, 12, 16} {
			if step*scale >= peak {
				return step * scale
			}
		}
	}
}

func (p Plot) format(value float64) string {
	if p.Durations {
		return Span(value)
	}
	return strconv.FormatFloat(math.Round(value*100)/100, 'f', -1, 64)
}

func (p Plot) x(seconds float64) int {
	return plotLeft + int(math.Round(plotWidth*min(max(seconds/max(p.Seconds, 0.001), 0), 1)))
}

// path keeps the highest and the last value in each column, so that no spike is thinned away.
func (p Plot) path(s Series, top float64) string {
	y := func(value float64) float64 { return plotTop + plotHeight*(1-value/top) }
	var path strings.Builder
	fmt.Fprintf(&path, "M%d %d", plotLeft, plotTop+plotHeight)
	for points := s.Points; len(points) > 0; {
		x, highest, last := p.x(points[0].Seconds), 0.0, 0.0
		for ; len(points) > 0 && p.x(points[0].Seconds) == x; points = points[1:] {
			highest, last = max(highest, points[0].Value), points[0].Value
		}
		fmt.Fprintf(&path, "H%dV%.1f", x, y(highest))
		if last != highest {
			fmt.Fprintf(&path, "V%.1f", y(last))
		}
	}
	fmt.Fprintf(&path, "H%d", plotLeft+plotWidth)
	return path.String()
}

// rules draws an upright line in each column that holds one of the times.
func (p Plot) rules(times []float64, top, height int) string {
	var path strings.Builder
	drawn := map[int]bool{}
	for _, seconds := range times {
		if x := p.x(seconds); !drawn[x] {
			drawn[x] = true
			fmt.Fprintf(&path, "M%d %dv%d", x, top, height)
		}
	}
	return path.String()
}
