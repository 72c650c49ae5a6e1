package reports

import (
	"cmp"
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/ledger"
)

type junitCounts struct {
	Name     string  `xml:"name,attr"`
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Time     float64 `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
	// Output holds the scope.
	Output string `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	File    string       `xml:"file,attr,omitempty"`
	Line    int          `xml:"line,attr,omitempty"`
	Failure *junitResult `xml:"failure"`
	Error   *junitResult `xml:"error"`
	Skipped *junitResult `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitResult struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// writeJUnit has a failure exactly when the gate fails, and an error for what is inconclusive.
func writeJUnit(w io.Writer, r *Report) error {
	o := outlineOf(r)
	seconds := float64(int(r.Stats.WallSeconds*1000)) / 1000
	suite := junitSuite{junitCounts: junitCounts{Name: draw.Plain(cmp.Or(r.App, "aftermath")), Time: seconds}}
	for _, st := range slices.Concat(o.Failures, o.Others) {
		var s screen
		s.story(st)
		lead, verdict := st.Findings[0], ledger.Pass
		if lead.Fails {
			verdict = ledger.Fail
		} else if r.excuse(lead.Finding) != "" {
			verdict = ledger.Skipped
		}
		suite.add("findings", lead.Title()+" ["+lead.ID+"]", verdict, join(": ", r.excuse(lead.Finding), lead.Summary), s.String())
		suite.locate(r, st.Sites)
	}
	for _, q := range o.Asked {
		var s screen
		s.question(q)
		suite.add("questions", join(" ", q.Title(), q.Operation, q.Resource), ledger.Inconclusive, q.Summary, s.String())
		suite.locate(r, q.Sites)
	}
	for _, line := range o.Rows {
		var s screen
		for _, f := range r.shownBy(line.Scenario) {
			s.heading(r.tell(f))
		}
		s.details(doubt{reason: line.Reason})
		if line.Ledger != nil {
			var figures []string
			for _, f := range draw.Figures(line.Ledger) {
				figures = append(figures, f.Name+" "+figure(f))
			}
			s.line(0, piece{normal, join(" of ", "Ledger", line.Work) + ": " + strings.Join(figures, ", ")})
		}
		suite.add("scenarios", line.Name, line.Counted, line.Remark, s.String())
	}
	if r.Scope != nil {
		for _, u := range r.Scope.Untested {
			suite.add("scope", u.Function+" is tested", ledger.Skipped, u.Reason, "")
		}
	}
	if lines := slices.Concat(o.scopeLines(), prefixed("No run reached ", o.missedLines()...)); len(lines) > 0 {
		suite.Output = plainLines(append([]string{o.Headline()}, lines...))
	}
	if doubts := r.doubts(); len(doubts) > 0 {
		suite.add("gate", "is complete", ledger.Inconclusive, strings.Join(doubts, "; "), "")
	}
	if r.Verdict == ledger.Fail && suite.Failures == 0 || r.Verdict == ledger.Inconclusive && suite.Errors == 0 {
		suite.add("gate", "passes", r.Verdict, string(r.Verdict), "")
	}
	text, err := xml.MarshalIndent(junitSuites{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	return err
}

func (s *junitSuite) add(class, name string, verdict ledger.Verdict, message, text string) {
	c := junitCase{Name: draw.Plain(name), Class: s.Name + "." + class}
	result := &junitResult{Message: draw.Plain(message), Text: text}
	s.Tests++
	switch verdict {
	case ledger.Fail:
		c.Failure = result
		s.Failures++
	case ledger.Inconclusive:
		c.Error = result
		s.Errors++
	case ledger.Skipped:
		c.Skipped = result
		s.Skipped++
	default:
		c.Output = text
	}
	s.Cases = append(s.Cases, c)
}

// locate gives the last case the first of the sites.
func (s *junitSuite) locate(r *Report, sites []shownSite) {
	if len(sites) > 0 {
		c := &s.Cases[len(s.Cases)-1]
		c.File, c.Line = draw.Plain(r.fromRepository(sites[0].site.File)), sites[0].site.Line
	}
}
