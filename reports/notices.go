package reports

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/ledger"
)

// A notice is a cause or a question, as a forge shows it beside a line of a diff.
type notice struct {
	rule, title string
	// level is "error" or "warning".
	level string
	lines []string
	// sites start with the one at which it is shown.
	sites []shownSite
	// lead is a cause's first finding.
	lead told
}

func (o outline) notices() []notice {
	var all []notice
	for _, st := range slices.Concat(o.Failures, o.Others) {
		lead := st.Findings[0]
		n := notice{rule: string(lead.Kind), title: lead.Title(), level: "warning", sites: st.Sites, lead: lead}
		if lead.Kind == ledger.KindConfig {
			n.rule = join("/", n.rule, lead.Rule)
		}
		if o.grave(lead.Finding) {
			n.level = "error"
		}
		for _, f := range st.Findings {
			n.lines = append(n.lines, f.Summary)
		}
		n.lines = slices.Concat(n.lines, prefixed("Fault: ", st.Faults...), prefixed("Fix: ", st.Fixes...),
			answerLines(st.Answers), prefixed("Repro: ", st.Repro))
		all = append(all, n)
	}
	for _, q := range o.Asked {
		lines := slices.Concat([]string{q.Summary}, answerLines(q.Answers), prefixed("Repro: ", q.Command))
		all = append(all, notice{rule: "question", title: q.Title(), level: "warning", lines: lines, sites: q.Sites})
	}
	return all
}

func prefixed(prefix string, texts ...string) (lines []string) {
	for _, text := range texts {
		if text != "" {
			lines = append(lines, prefix+text)
		}
	}
	return lines
}

func answerLines(answers []answer) (lines []string) {
	for _, a := range answers {
		lines = slices.Concat(lines, []string{a.Why}, prefixed("    ", a.Lines...))
	}
	return lines
}

func plainLines(lines []string) string {
	plain := make([]string, len(lines))
	for i, line := range lines {
		plain[i] = draw.Plain(line)
	}
	return strings.Join(plain, "\n")
}

// These are the escapes of GitHub's workflow commands.
var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// WriteAnnotations prints the workflow commands by which GitHub Actions shows each cause and question on
// its line of a pull request, and the scope on the job. It leaves out what is accepted or known.
func WriteAnnotations(w io.Writer, r *Report) error {
	o := outlineOf(r.public())
	var text strings.Builder
	annotate := func(level, title string, sites []shownSite, lines []string) {
		properties := "title=" + escapeProperty.Replace(draw.Plain("Aftermath: "+title))
		if len(sites) > 0 {
			at := sites[0].site
			properties += fmt.Sprintf(",file=%s,line=%d", escapeProperty.Replace(draw.Plain(o.fromRepository(at.File))), at.Line)
		}
		fmt.Fprintf(&text, "::%s %s::%s\n", level, properties, escapeMessage.Replace(plainLines(lines)))
	}
	for _, n := range o.notices() {
		if label := cmp.Or(n.lead.Label, n.level); label == "error" || label == "warning" {
			annotate(n.level, n.title, n.sites, n.lines)
		}
	}
	for _, d := range o.Unsettled {
		annotate("warning", "not settled", nil, append([]string{d.Heading()}, d.Details()...))
	}
	annotate("notice", string(o.Verdict), nil, append([]string{o.Headline()}, o.scopeLines()...))
	_, err := io.WriteString(w, text.String())
	return err
}
