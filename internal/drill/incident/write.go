package incident

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/outdir"
)

// Page is the name of the HTML report in its folder.
const Page = "incident.html"

var files = []outdir.File[outline]{
	{Name: Page, Write: func(w io.Writer, o outline) error { return o.writeHTML(w) }},
	{Name: "incident.md", Write: func(w io.Writer, o outline) error { return o.writeMarkdown(w) }},
	{Name: "incident.json", Write: func(w io.Writer, o outline) error { return o.writeJSON(w) }},
}

// Save writes incident.json, incident.md and incident.html into dir, with secrets redacted.
func Save(dir string, r *Report) error { return outdir.Save(dir, files, r.public()) }

// Remove deletes an earlier drill's report from dir, so that it cannot pass for the next one's.
func Remove(dir string) error { return outdir.Remove(dir, files) }

func (o outline) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(o.Report)
}

// WriteText writes the report for a terminal, with the verdict last.
func WriteText(w io.Writer, r *Report) error {
	o := r.public()
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(draw.Plain(fmt.Sprintf(format, args...)) + "\n") }
	line("Drill %s", o.Name)
	line("Hypothesis: %s", o.Hypothesis)
	line("")
	for _, e := range o.Timeline {
		line("%9s  %-7s  %s", e.Clock(), e.Kind, strings.TrimPrefix(e.Who+": "+draw.Clip(e.Told(), 300), ": "))
	}
	line("")
	var figures, times []string
	for _, f := range draw.Figures(&o.Ledger) {
		figure := fmt.Sprint(f.Count, " ", f.Name)
		if f.Count > 0 && f.Amount != "" {
			figure += " (" + f.Amount + ")"
		}
		figures = append(figures, figure)
	}
	for _, f := range o.Times() {
		times = append(times, f.Name+": "+f.Value)
	}
	line("%s: %s", o.LedgerName(), strings.Join(figures, ", "))
	if note := o.MalformedNote(); note != "" {
		line("%s", note)
	}
	for _, f := range o.CaptureFailures {
		line("Capture failed: %s", f)
	}
	line("Incident %s", strings.Join(times, "; "))
	line("%s", o.Cost())
	line("")
	line("%s", o.Outcome())
	for _, reason := range o.Reasons {
		for part := range strings.SplitSeq(reason, "\n") {
			line("  %s", part)
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
