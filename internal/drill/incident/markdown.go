package incident

import (
	"fmt"
	"io"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
)

// markdown is a document of blocks. All text from outside goes through draw.Prose.
type markdown []string

func (m *markdown) add(blocks ...string) { *m = append(*m, blocks...) }

func (m *markdown) table(header string, rows [][]any) {
	text := "| " + header + " |\n|" + strings.Repeat("---|", strings.Count(header, "|")+1)
	for _, row := range rows {
		text += "\n|"
		for _, cell := range row {
			text += " " + strings.ReplaceAll(draw.Prose(fmt.Sprint(cell)), "|", `\|`) + " |"
		}
	}
	m.add(text)
}

func bullets[T any](m *markdown, title, none string, items []T) {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = "- " + draw.Prose(fmt.Sprint(item))
	}
	if len(lines) > 0 {
		m.add(title, strings.Join(lines, "\n"))
	} else if none != "" {
		m.add(title, none)
	}
}

func rows[T any](items []T, row func(T) []any) [][]any {
	all := make([][]any, len(items))
	for i, item := range items {
		all[i] = row(item)
	}
	return all
}

func (o outline) writeMarkdown(w io.Writer) error {
	m := &markdown{"# Drill " + draw.Prose(o.Name) + ": " + o.Outcome()}
	if o.Summary != "" {
		m.add(draw.Prose(o.Summary))
	}
	m.add("**Hypothesis:** " + draw.Prose(o.Hypothesis))
	bullets(m, "## Why", "", o.Reasons)
	m.add("## Times")
	m.table("figure | value", rows(o.Times(), func(f fact) []any { return []any{f.Name, f.Value} }))
	m.add("## " + o.LedgerName())
	m.table("fate | items | amount", rows(draw.Figures(&o.Ledger), func(f draw.Figure) []any { return []any{f.Name, f.Count, f.Amount} }))
	if note := o.MalformedNote(); note != "" {
		m.add(draw.Prose(note))
	}
	m.add("## Timeline")
	m.table("time | kind | who | what", rows(o.Timeline, func(e TimelineEntry) []any { return []any{e.Clock(), e.Kind, e.Who, e.Told()} }))
	if len(o.People) > 0 {
		m.add("## Who did what")
		m.table("who | actions | reads", rows(o.People, func(p Person) []any { return []any{p.Name, p.Actions, p.Reads} }))
	}
	if len(o.Alarms) > 0 {
		m.add("## Alarms")
		m.table("alarm | metric | history", rows(o.Alarms, func(a AlarmState) []any { return []any{a.Title(), a.Metric, a.Fired()} }))
	}
	bullets(m, "## Failures of the capture path", "None.", o.CaptureFailures)
	o.openItems(m)
	bullets(m, "## Findings", "", o.Findings)
	bullets(m, "## Notes", "", o.Notes)
	m.add(draw.Prose(o.Cost()) + " " + caveat)
	_, err := io.WriteString(w, strings.Join(*m, "\n\n")+"\n")
	return err
}

func (o outline) openItems(m *markdown) {
	m.add("## Items still open")
	if len(o.Open) == 0 {
		m.add("None.")
		return
	}
	var all [][]any
	for _, line := range o.ListedOpen() {
		all = append(all, []any{line.ID, line.Fate, line.Place, line.Attempts, line.Amount})
	}
	m.table("item | fate | place | attempts | amount", all)
	if o.Unlisted() > 0 {
		m.add(fmt.Sprintf("incident.json lists %d more.", o.Unlisted()))
	}
}
