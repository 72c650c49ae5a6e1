package reports

import (
	"fmt"
	"io"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
)

// maxMarkdown keeps summary.md within the 65,536 characters of a comment on GitHub.
const maxMarkdown = 60_000

func writeMarkdown(w io.Writer, r *Report) error {
	o := outlineOf(r)
	blocks := []string{
		fmt.Sprintf("## %s: %s", draw.Prose(join(" ", "Aftermath", r.App)), strings.ToUpper(string(r.Verdict))),
		draw.Prose(o.Headline()),
	}
	for _, st := range o.Failures {
		blocks = append(blocks, markdownStory(st))
	}
	for _, q := range o.Asked {
		blocks = append(blocks, markdownQuestion(q))
	}
	if len(o.Unsettled) > 0 {
		blocks = append(blocks, "### Not settled")
	}
	for _, d := range o.Unsettled {
		blocks = append(blocks, "- "+draw.Prose(d.Heading()))
		var details screen
		if details.details(d); details.Len() > 0 {
			blocks = append(blocks, draw.Fenced("text", details.String()))
		}
	}
	var others []string
	for _, st := range o.Others {
		others = append(others, briefLine(st))
	}
	blocks = append(blocks,
		markdownList("Findings that do not fail the gate", others),
		markdownList(o.BaselineTitle(), o.SinceBaseline()),
		markdownList("Scope", o.scopeLines()),
		markdownList("Lines that no run reached", o.missedLines()),
		markdownScenarios(o),
		markdownList("Notes", o.Asides()),
		draw.Prose(o.Cost()))

	// Whole blocks are left out, so that a cut never opens a fence or a table.
	text, cut := "", ""
	for _, block := range blocks {
		if len(text)+len(block) > maxMarkdown {
			cut = "Some of the report did not fit here. See `report.html`."
		} else {
			text = join("\n\n", text, block)
		}
	}
	_, err := io.WriteString(w, join("\n\n", text, cut)+"\n")
	return err
}

func markdownStory(st story) string {
	lead := st.Findings[0]
	blocks := []string{"### " + draw.Prose(lead.heading()), draw.Prose(join(" ", lead.Summary, lead.footnote()))}
	for _, f := range st.Findings[1:] {
		blocks = append(blocks, draw.Prose("Also "+f.heading()+": "+join(" ", f.Summary, f.footnote())))
	}
	return join("\n\n", append(blocks, markdownBody(st))...)
}

func markdownQuestion(q asked) string {
	body := markdownBody(story{Sites: q.Sites, Answers: q.Answers, Repro: q.Command})
	return join("\n\n", "### "+draw.Prose(q.Title()), draw.Prose(q.Summary), body)
}

func markdownBody(st story) string {
	var blocks []string
	var evidence screen
	if evidence.evidence(st); evidence.Len() > 0 {
		blocks = append(blocks, draw.Fenced("text", evidence.String()))
	}
	for _, fix := range st.Fixes {
		blocks = append(blocks, "**Fix:** "+draw.Prose(fix))
	}
	for _, a := range st.Answers {
		blocks = append(blocks, draw.Prose(a.Why), draw.Fenced("yaml", plainLines(a.Lines)+"\n"))
	}
	if st.Repro != "" {
		blocks = append(blocks, draw.Fenced("sh", draw.Plain(st.Repro)+"\n"))
	}
	return strings.Join(blocks, "\n\n")
}

// briefLine tells a story in one line, without its evidence.
func briefLine(st story) string {
	var findings, sites []string
	for _, f := range st.Findings {
		findings = append(findings, f.heading()+" "+f.footnote()+": "+strings.TrimSuffix(f.Summary, "."))
	}
	for _, p := range st.Sites {
		sites = append(sites, p.Label+": "+p.Where)
	}
	return join(". ", strings.Join(findings, ". Also "), strings.Join(sites, ". "), strings.Join(st.Fixes, " "))
}

func (t told) heading() string { return t.Standing() + ": " + join(", ", t.Title(), t.Subject()) }

func (t told) footnote() string { return "(" + join("; ", t.ID, strings.Join(t.Remarks, "; ")) + ")" }

func markdownList(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	text := "### " + title + "\n"
	for _, line := range lines {
		text += "\n- " + draw.Prose(line)
	}
	return text
}

func markdownScenarios(o outline) string {
	if len(o.Rows) == 0 || o.lintOnly() {
		return ""
	}
	var table strings.Builder
	write := func(cells ...string) { table.WriteString("\n| " + strings.Join(cells, " | ") + " |") }
	cell := func(text string) string { return strings.ReplaceAll(draw.Prose(text), "|", `\|`) }
	header, rule := []string{"scenario", "verdict"}, []string{"---", "---"}
	for _, f := range o.Figures(nil) {
		header, rule = append(header, f.Name), append(rule, "--:")
	}
	write(append(header, "")...)
	write(append(rule, "---")...)
	for _, line := range o.Rows {
		figures := o.Figures(line.Ledger)
		cells := make([]string, len(figures))
		for i, f := range figures {
			if line.Ledger != nil {
				cells[i] = cell(figure(f))
			}
		}
		write(append(append([]string{cell(line.Title()), string(line.Counted)}, cells...), cell(line.Remark))...)
	}
	return "### Scenarios\n" + table.String()
}
