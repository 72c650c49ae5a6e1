package incident

import (
	_ "embed"
	"html/template"
	"io"
	"slices"

	"github.com/aftermath/aftermath/internal/draw"
)

var (
	//go:embed incident.html
	pagesText string
	//go:embed incident.css
	stylesheet string

	pages = template.Must(template.New("").Funcs(draw.Funcs()).Funcs(template.FuncMap{
		"stylesheet": Style, "totals": draw.Totals, "items": draw.Items,
	}).Parse(pagesText))
)

// Style is the stylesheet of the report, and of WriteBoard's fragment.
func Style() template.CSS { return draw.Style() + template.CSS(stylesheet) }

func (o outline) writeHTML(w io.Writer) error { return pages.ExecuteTemplate(w, "report", o) }

// WriteHTML writes the page that Save does.
func WriteHTML(w io.Writer, r *Report) error { return r.public().writeHTML(w) }

// WriteBoard writes, as a fragment of HTML, the state of a drill that is being played, or the report of one that is over.
func WriteBoard(w io.Writer, r *Report) error {
	if r.Verdict != "" {
		return pages.ExecuteTemplate(w, "final", r.public())
	}
	return pages.ExecuteTemplate(w, "board", r.public())
}

// Newest returns the end of the timeline, newest first.
func (o outline) Newest() []TimelineEntry {
	const shown = 40
	newest := slices.Clone(o.Timeline[max(0, len(o.Timeline)-shown):])
	slices.Reverse(newest)
	return newest
}

// Plots draws the readings, with the faults and the actions marked.
func (o outline) Plots() (plots []draw.Plot) {
	series := func(name string, value func(Reading) float64) draw.Series {
		s := draw.Series{Name: name}
		for _, reading := range o.Readings {
			s.Points = append(s.Points, draw.Point{Seconds: reading.Seconds, Value: value(reading)})
		}
		return s
	}
	plots = []draw.Plot{
		{Title: "Traffic, a minute", Series: []draw.Series{
			series("items sent", func(s Reading) float64 { return float64(s.Sent) }),
			series("invocations", func(s Reading) float64 { return float64(s.Invocations) }),
		}},
		{Title: "Backlog age", Durations: true, Series: []draw.Series{series("oldest pending work", func(s Reading) float64 { return s.BacklogAgeSeconds })}},
		{Title: "Unfinished work", Series: []draw.Series{
			series("backlog", func(s Reading) float64 { return float64(s.Backlog) }),
			series("dead letters", func(s Reading) float64 { return float64(s.DeadLetters) }),
			series("missing", func(s Reading) float64 { return float64(s.Lost) }),
		}},
	}
	var faults, steps []float64
	for _, e := range o.Timeline {
		switch e.Kind {
		case Fault:
			faults = append(faults, e.Seconds)
		case Action:
			steps = append(steps, e.Seconds)
		}
	}
	for i := range plots {
		plots[i].Seconds, plots[i].Faults, plots[i].Steps = o.Seconds, faults, steps
	}
	return plots
}
