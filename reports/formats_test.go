package reports_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

func TestEveryFormatSaysWhatBrokeForWhichItemAndWhatToChange(t *testing.T) {
	r := failing(2)
	dir := save(t, r)
	_, page := skeleton(read(t, dir, "report.html"))
	for name, text := range map[string]string{
		"terminal": reports.TerminalText(r, false), "html": page, "markdown": read(t, dir, "summary.md"), "junit": read(t, dir, "junit.xml"),
	} {
		for _, want := range []string{
			"duplicate in Consumer, item pay-2", "The balance moved twice", "Make the write conditional.", "aftermath repro TOKEN",
			"a crash after the write", "message m-pay-2", "booking pay-2", "1250}", "2500}", "the work has no version",
		} {
			NewWithT(t).Expect(text).To(ContainSubstring(want), name)
		}
	}
}

func TestFindingsOfOneCauseAreOneStory(t *testing.T) {
	r := failing(2)
	second := r.Findings[0]
	second.ID, second.Summary = "duplicate-2", "The receipt was sent twice"
	r.Findings = append(r.Findings, second)
	screen := reports.TerminalText(r, false)
	g := NewWithT(t)
	g.Expect(screen).To(ContainSubstring(second.Summary))
	g.Expect(strings.Count(screen, "the process was killed")).To(Equal(1))
	g.Expect(strings.Count(screen, "aftermath repro")).To(Equal(1))
}

func TestALongStoryKeepsItsEndsAndALongValueItsDifference(t *testing.T) {
	r := failing(2)
	f := &r.Findings[0]
	f.Story = nil
	for i := range 1000 {
		f.Story = append(f.Story, ledger.Beat{Text: fmt.Sprintf("step %d.", i)})
	}
	padding := strings.Repeat("é", 5000)
	f.Differences = []ledger.Difference{{Clean: padding + "left" + padding, Faulty: padding + "right" + padding}}
	screen := reports.TerminalText(r, false)
	g := NewWithT(t)
	g.Expect(screen).To(MatchRegexp(`(?s)step 0\..*970 more steps.*step 999\..*élefté.*érighté`))
	g.Expect(len(screen)).To(BeNumerically("<", 5000))
}

func TestColour(t *testing.T) {
	g := NewWithT(t)
	g.Expect(reports.TerminalText(failing(2), true)).To(ContainSubstring("\x1b[1;31mFAIL\x1b[0m"))
	g.Expect(reports.TerminalText(failing(2), false)).NotTo(ContainSubstring("\x1b"))

	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	file, err := os.CreateTemp(t.TempDir(), "log")
	g.Expect(err).NotTo(HaveOccurred())
	defer file.Close()
	g.Expect(reports.ShowsColour(file)).To(BeFalse())
	var log strings.Builder
	g.Expect(reports.WriteTerminal(&log, failing(2))).To(Succeed())
	g.Expect(log.String()).To(Equal(reports.TerminalText(failing(2), false)))
}

func TestJUnitFailsExactlyWhenTheGateDoes(t *testing.T) {
	accepted, doubted, regressed, warned := failing(2), passing(), passing(), passing()
	accepted.Accept([]stack.Acceptance{{ID: "duplicate-1", Reason: "later"}}, start)
	doubted.Doubts = []string{"out of time"}
	regressed.Scenarios = append(regressed.Scenarios, reports.Scenario{Name: "poison", Verdict: ledger.Pass})
	regressed.Scenarios[1].Verdict = ledger.Skipped
	regressed.Compare(passing())
	warned.Findings = []ledger.Finding{{ID: "repeat-1", Severity: ledger.Warning}}
	for i, r := range []*reports.Report{failing(2), passing(), accepted, doubted, regressed, warned} {
		r.Conclude()
		suites := readJUnit(t, save(t, r))
		NewWithT(t).Expect([]bool{suites.Failures > 0, suites.Errors > 0}).To(
			Equal([]bool{r.Verdict == ledger.Fail, r.Verdict == ledger.Inconclusive}), "report %d", i)
	}
}

func TestTheSummaryFitsInAComment(t *testing.T) {
	r := failing(2)
	for i := range 300 {
		f := r.Findings[0]
		f.ID, f.Cause = fmt.Sprint("lost-", i), ""
		r.Findings = append(r.Findings, f)
	}
	summary := read(t, save(t, r), "summary.md")
	g := NewWithT(t)
	g.Expect(len(summary)).To(BeNumerically("<", 65_536))
	g.Expect(asGitHubWould(t, summary)).To(HaveSuffix("<p>Some of the report did not fit here. See <code>report.html</code>.</p>\n"))
}

// BenchmarkSave shows that ten times the items cost about ten times as much.
func BenchmarkSave(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			r := failing(n)
			for b.Loop() {
				save(b, r)
			}
		})
	}
}

func TestTheStoryPointsAtTheCallsThatTheFindingIsAbout(t *testing.T) {
	r := failing(2)
	NewWithT(t).Expect(reports.TerminalText(r, false)).NotTo(ContainSubstring("> "))
	other := r.Findings[0]
	other.ID, other.Story = "duplicate-2", slices.Clone(other.Story)
	other.Story[2].Culprit = true
	r.Findings = append(r.Findings, other)
	NewWithT(t).Expect(strings.Count(reports.TerminalText(r, false), "> dynamodb:UpdateItem Accounts")).To(Equal(1))
}

func TestTheReproCommandCanBePasted(t *testing.T) {
	for dir, want := range map[string]string{".": "", "apps/pay": " apps/pay", "-a": " -- -a", "Zoë's $app": ` 'Zoë'\''s $app'`} {
		r := failing(2)
		r.Dir = dir
		NewWithT(t).Expect(reports.TerminalText(r, false)).To(ContainSubstring("aftermath repro TOKEN" + want + "\n"))
	}
}

func TestAReasonIsGivenOnceAndKeepsItsLines(t *testing.T) {
	r := passing()
	for i := 1; i <= 2; i++ {
		r.Scenarios[i].Verdict, r.Scenarios[i].Reason = ledger.Inconclusive, "it does not build\r\nmain.go:5: syntax error\n"
	}
	g := NewWithT(t)
	g.Expect(reports.TerminalText(r, false)).To(And(HavePrefix("INCONCLUSIVE"),
		ContainSubstring("Not settled\n  - sweep, reorder: it does not build\n    │ main.go:5: syntax error\n\n")))
	dir := save(t, r)
	for _, name := range []string{"report.html", "summary.md", "junit.xml"} {
		g.Expect(read(t, dir, name)).To(ContainSubstring("main.go:5: syntax error"), name)
	}
}

func TestThePageMarksTheWordsThatDiffer(t *testing.T) {
	marked := regexp.MustCompile(`<mark[^>]*>(.*?)</mark>`)
	for difference, want := range map[ledger.Difference]string{
		{Clean: "[1250,same,é-1]", Faulty: "[2500,same,é-2]"}: "1250 é-1 2500 é-2",
		{Clean: "[a]", Faulty: "[a,a]"}:                       ",a",
		{Clean: "[a]"}:                                        "[a] (absent)",
	} {
		r := failing(2)
		r.Findings[0].Differences = []ledger.Difference{difference}
		var words []string
		for _, match := range marked.FindAllStringSubmatch(read(t, save(t, r), "report.html"), -1) {
			words = append(words, match[1])
		}
		NewWithT(t).Expect(strings.Join(words, " ")).To(Equal(want))
	}
}

func TestAPassWithALostItemNamesItsWarning(t *testing.T) {
	r := passing()
	r.Scenarios[1].Ledger.Lost = 1
	r.Findings = []ledger.Finding{{ID: "capture-1", Kind: ledger.KindCapture, Severity: ledger.Warning, Scenario: "sweep"}}
	NewWithT(t).Expect(reports.TerminalText(r, false)).To(MatchRegexp(`sweep +pass .* warning: capture\n`))
}
