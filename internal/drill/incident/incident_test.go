package incident_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/ledger"
)

func failed(text string) *incident.Report {
	line := ledger.Line{ID: "id " + text, Fate: ledger.Quarantined, Place: "Failures", Amount: "12.50"}
	return &incident.Report{
		Schema: incident.Schema, Name: text, Summary: text, Hypothesis: text, Verdict: ledger.Fail, Rollback: incident.RolledBack,
		Reasons: []string{text}, Notes: []string{text}, Reconciled: true, Seconds: 4000, BeganSeconds: new(600.0), DetectSeconds: new(125.0),
		Ledger: ledger.Ledger{Expected: 1, Quarantined: 1, Items: []ledger.Line{line}},
		Open:   []ledger.Line{line},
		Timeline: []incident.TimelineEntry{
			{Seconds: 3725, Kind: incident.Action, Who: "oncall", Text: text, Count: 3, Refused: text},
			{Seconds: 3785, Kind: incident.Action, Who: "oncall", Text: "redrive", Count: 1},
		},
		People:          []incident.Person{{Name: "oncall", Actions: 3}},
		Findings:        []incident.Finding{{Kind: ledger.KindDuplicate, Summary: text, Fix: text}},
		CaptureFailures: []incident.CaptureFailure{{Function: "Book", Destination: "Failures", Items: []string{"a", "b"}}},
	}
}

// written returns the report in each format, by its file's extension.
func written(t *testing.T, r *incident.Report) map[string]string {
	g, dir := NewWithT(t), filepath.Join(t.TempDir(), "out")
	var text, board strings.Builder
	g.Expect(incident.Save(dir, r)).To(Succeed())
	g.Expect(incident.WriteText(&text, r)).To(Succeed())
	g.Expect(incident.WriteBoard(&board, r)).To(Succeed())
	formats := map[string]string{"text": text.String(), "board": board.String()}
	for _, extension := range []string{"json", "md", "html"} {
		content, err := os.ReadFile(filepath.Join(dir, "incident."+extension))
		g.Expect(err).NotTo(HaveOccurred())
		formats[extension] = string(content)
	}
	return formats
}

func TestBothReportsTellTheWholeIncident(t *testing.T) {
	g, formats := NewWithT(t), written(t, failed("plain"))
	for _, format := range []string{"md", "html"} {
		for _, part := range []string{
			"FAILED", "1:02:05", "oncall", "plain (3 times) (refused: plain)", "2m05s", "53m05s", "not recovered",
			"Failures refused 2 records from Book", "Items still open", "id plain", "12.50", "no deployed account was touched",
		} {
			g.Expect(formats[format]).To(ContainSubstring(part), format)
		}
	}
	g.Expect(formats["html"]).NotTo(MatchRegexp(`<script|<link|src=|url\(`))
	var read incident.Report
	g.Expect(json.Unmarshal([]byte(formats["json"]), &read)).To(Succeed())
	g.Expect(&read).To(Equal(failed("plain")))
}

func TestTextStaysText(t *testing.T) {
	g, formats := NewWithT(t), written(t, failed("<img/src=x> a|b @team \x1b[2J"))
	for _, format := range []string{"html", "board"} {
		g.Expect(formats[format]).To(And(ContainSubstring("&lt;img"), Not(ContainSubstring("<img"))))
	}
	g.Expect(formats["md"]).To(And(ContainSubstring("| id `<img/src=x>` `a\\|b` `@team`"), Not(MatchRegexp("[^`]<img"))))
	g.Expect(formats).To(HaveEach(Not(ContainSubstring("\x1b"))))
}

func TestSecretsAreRedacted(t *testing.T) {
	r := failed("plain")
	r.Reasons[0], r.Notes[0], r.Timeline[0].Refused, r.Findings[0].Summary = "password=hunter22", "token=hunter22", "cannot sign with hunter22", "apiKey=hunter22"
	r.Secrets = []string{"hunter22"}
	g := NewWithT(t)
	g.Expect(written(t, r)).To(HaveEach(And(Not(ContainSubstring("hunter22")), ContainSubstring("[redacted]"))))
	g.Expect(r.Reasons[0]).To(Equal("password=hunter22"), "the report itself is left alone")
}

func TestALongListOfOpenItemsIsCutButForTheJSON(t *testing.T) {
	r := failed("plain")
	for i := range 500 {
		r.Open = append(r.Open, ledger.Line{ID: fmt.Sprint("item-", i), Fate: ledger.Lost})
	}
	g, formats := NewWithT(t), written(t, r)
	g.Expect(formats["md"]).To(And(ContainSubstring("lists 401 more"), Not(ContainSubstring("item-499"))))
	g.Expect(formats["json"]).To(ContainSubstring("item-499"))
}
