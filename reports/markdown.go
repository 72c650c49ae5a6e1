package reports

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/aftermath/aftermath/internal/draw"
)

// maxMarkdown keeps summary.md within the 65,536 characters of a comment on GitHub.
const maxMarkdown = 60_000

var (
	// active matches a word that Markdown or a forge would act on: markup, links, mentions, emoji.
	active    = regexp.MustCompile("[\\\\`*_~\\[\\]<>&|@#$!{}]|://|(?i:www\\.)|:\\S+:|^[-+=]+$|^\\d+[.)]$")
	backticks = regexp.MustCompile("`+")
)

func writeMarkdown(w io.Writer, r *Report) error {
	o := outlineOf(r)
	blocks := []string{
		fmt.Sprintf("## %s: %s", prose(join(" ", "Aftermath", r.App)), strings.ToUpper(string(r.Verdict))),
		prose(o.Headline()),
	}
	for _, st := range o.Failures {
		blocks = append(blocks, markdownStory(st))
	}
	var others []string
	for _, st := range o.Others {
		for _, f := range st.Findings {
			others = append(others, join(" ", f.Label, join(", ", f.Title(), f.Subject()), "("+f.ID+"):", f.Summary, f.Fix, strings.Join(f.Remarks, "; ")))
		}
	}
	blocks = append(blocks,
		markdownList("Not settled", o.Unsettled),
		markdownList("Findings that do not fail the gate", others),
		markdownList("Since the baseline", o.SinceBaseline()),
		markdownScenarios(o),
		markdownList("Notes", o.Asides()),
		markdownList("Limits", o.Limits),
		prose(o.Cost()))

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
	var blocks []string
	for _, f := range st.Findings {
		blocks = append(blocks,
			"### "+prose(f.Label+": "+join(", ", f.Title(), f.Subject())),
			prose(join(" ", f.Summary, "("+join("; ", append([]string{f.ID}, f.Remarks...)...)+")")))
	}
	var evidence screen
	if evidence.evidence(st); evidence.Len() > 0 {
		blocks = append(blocks, fenced("text", evidence.String()))
	}
	for _, fix := range st.Fixes {
		blocks = append(blocks, "**Fix:** "+prose(fix))
	}
	if st.Repro != "" {
		blocks = append(blocks, fenced("sh", draw.Plain(st.Repro)+"\n"))
	}
	return strings.Join(blocks, "\n\n")
}

func markdownList(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	text := "### " + title + "\n"
	for _, line := range lines {
		text += "\n- " + prose(line)
	}
	return text
}

func markdownScenarios(o outline) string {
	if len(o.Rows) == 0 || o.lintOnly() {
		return ""
	}
	var table strings.Builder
	write := func(cells ...string) { table.WriteString("\n| " + strings.Join(cells, " | ") + " |") }
	cell := func(text string) string { return strings.ReplaceAll(prose(text), "|", `\|`) }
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
		write(append(append([]string{cell(line.Name), string(line.Counted)}, cells...), cell(line.Remark))...)
	}
	return "### Scenarios\n" + table.String()
}

// prose sets active words as code. Backslashes would not do: forges link and mention through them.
func prose(text string) string {
	words := strings.Fields(draw.Plain(draw.Clip(text, 2000)))
	for i, word := range words {
		// A list marker is one only at the start of a line.
		if marker := strings.Trim(word, "-+=0123456789.)") == ""; active.MatchString(word) && (i == 0 || !marker) {
			fence := fenceFor(word, 1)
			if len(fence) > 1 {
				word = " " + word + " "
			}
			words[i] = fence + word + fence
		}
	}
	return strings.Join(words, " ")
}

func fenced(language, lines string) string {
	fence := fenceFor(lines, 3)
	return fence + language + "\n" + lines + fence
}

func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
