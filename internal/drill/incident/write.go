package incident

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/aftermath/aftermath/internal/atomicfile"
	"github.com/aftermath/aftermath/internal/draw"
)

// Page is the name of the HTML report in its folder.
const Page = "incident.html"

// Save writes incident.json, incident.md and incident.html into dir, with secrets redacted.
func Save(dir string, r *Report) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	o := r.public()
	for _, file := range []struct {
		name  string
		write func(io.Writer) error
	}{{"incident.json", o.writeJSON}, {"incident.md", o.writeMarkdown}, {Page, o.writeHTML}} {
		if err := atomicfile.Write(filepath.Join(dir, file.name), file.write); err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes an earlier drill's report from dir, so that it cannot pass for the next one's.
func Remove(dir string) error {
	for _, name := range []string{"incident.json", "incident.md", Page} {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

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
