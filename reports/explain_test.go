package reports_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/xeipuuv/gojsonschema"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// explained adds to a failing report all that says where the fault is, and what the verdict covers.
func explained(r *reports.Report) *reports.Report {
	call, faulted := ledger.Site{File: "src/book.py", Line: 10}, ledger.Site{File: "src/receipts.py", Line: 4}
	setting := ledger.Site{File: "template.yaml", Line: 31}
	f := &r.Findings[0]
	f.Sites, f.FaultSites = []ledger.Site{call, {File: "src/app.py", Line: 7}, setting}, []ledger.Site{faulted}
	f.File, f.Line = "apps/pay/template.yaml", 31
	r.Dir, r.RepositoryDir = "apps/pay", "services/apps/pay"
	r.Excerpts = []reports.Excerpt{
		{Site: call, Lines: []string{"accounts.update_item(", "    Key=key)"}},
		{Site: faulted, Lines: []string{"post(receipt)"}}, {Site: setting, Lines: []string{"BatchSize: 10"}},
	}
	r.Questions = []ledger.Question{{
		Summary: "A second row was written", Function: "Audit", Sites: []ledger.Site{faulted}, Repro: "ASKED",
		Suggestion: &ledger.Suggestion{
			Why: "If one row for each attempt is intended", Config: json.RawMessage(`{"effects":[{"match":"*","limit":10000000}]}`),
		},
	}}
	r.Excused = []ledger.Excuse{{Rule: "failure-record", Function: "Consumer", Operation: "sqs:SendMessage", Resource: "Failures", Runs: 3}}
	r.Scope = &reports.Scope{
		Tested: []string{"Consumer"}, Untested: []reports.Untested{{Function: "Refunds", Reason: "no sample reaches it"}},
		Omitted: []string{"Only the sweep ran."}, Gaps: []string{"Consumer started curl."}, Assumptions: []string{"Stage is test"},
	}
	r.Lines = []reports.FileLines{{File: "src/book.go", Reached: []int{1, 4, 9}, Missed: []reports.MissedLine{
		{Line: 2, Text: "skip()"}, {Line: 6, Text: "undo()", ErrorPath: true}, {Line: 8, Text: "return err"},
	}}}
	r.Scenarios[1].Work = "Payments, entry 2"
	r.Conclude()
	return r
}

// formats returns the text of each format for people.
func formats(t *testing.T, r *reports.Report) map[string]string {
	dir := save(t, r)
	_, page := skeleton(read(t, dir, "report.html"))
	_, summary := skeleton(asGitHubWould(t, read(t, dir, "summary.md")))
	_, junit := skeleton(read(t, dir, "junit.xml"))
	return map[string]string{"terminal": reports.TerminalText(r, false), "html": page, "markdown": summary, "junit": junit}
}

func TestEveryFormatShowsTheLinesTheQuestionsAndTheScope(t *testing.T) {
	for name, text := range formats(t, explained(failing(2))) {
		for _, want := range []string{
			"apps/pay/src/book.py:10", "accounts.update_item(", "from apps/pay/src/app.py:7", "post(receipt)",
			"apps/pay/template.yaml:31", "BatchSize: 10",
			"A second row was written", "If one row for each attempt is intended", "- limit: 10000000", "match: '*'", "aftermath repro ASKED",
			"1 of 2 consumers tested (not Refunds), partial run", "no sample reaches it", "Only the sweep ran.", "Consumer started curl.",
			"Stage is test", "failure-record", "Payments, entry 2", "3 of 6 lines reached", "apps/pay/src/book.go:6-8",
		} {
			NewWithT(t).Expect(text).To(ContainSubstring(want), name)
		}
	}
}

func TestACauseCountsOnceAndIsLedByItsWorstFinding(t *testing.T) {
	g, r := NewWithT(t), explained(failing(2))
	retrySet := r.Findings[0]
	retrySet.ID, retrySet.Kind, retrySet.Rarity, retrySet.Repro = "a-retry-set", ledger.KindRetrySet, 0, "OTHER"
	retrySet.Fix, retrySet.Faults = "Name the item.", []string{"another fault"}
	lint := ledger.Finding{ID: "a-config", Kind: ledger.KindConfig, Rule: "no-dlq", Severity: ledger.Warning, Cause: retrySet.Cause}
	r.Findings = append(r.Findings, lint, retrySet)

	screen := reports.TerminalText(r, false)
	g.Expect(screen).To(MatchRegexp(`(?s)payments: 1 error, 1 question;.*\nerror duplicate .*also error retry-set .*also warning no-dlq`))
	g.Expect(screen).NotTo(MatchRegexp(`OTHER|Name the item|another fault`))
	g.Expect(strings.Count(screen, "accounts.update_item(")).To(Equal(1))
	dir := save(t, r)
	g.Expect(strings.Count(read(t, dir, "junit.xml"), `classname="payments.findings"`)).To(Equal(1))
	g.Expect(readSARIF(t, dir).Results).To(HaveLen(2), "the cause and the question")
}

func TestTheFindingThatIsHardestToDismissLeads(t *testing.T) {
	want := []ledger.Finding{
		{ID: "7", Kind: ledger.KindLost, Rarity: 1},
		{ID: "6", Kind: ledger.KindDuplicate, Rarity: 4},
		{ID: "5", Kind: ledger.KindSnowball},
		{ID: "4", Kind: ledger.KindDuplicate, Suggestion: &ledger.Suggestion{}},
		{ID: "3", Kind: ledger.KindLost, Flaky: true},
		{ID: "2", Kind: ledger.KindConfig},
		{ID: "1", Kind: ledger.KindLost, Severity: ledger.Warning},
	}
	r := &reports.Report{Findings: slices.Clone(want)}
	slices.Reverse(r.Findings)
	r.Conclude()
	NewWithT(t).Expect(r.Findings).To(Equal(want))
}

// sarifSchema is the schema of OASIS, which go-sarif keeps in a constant. That library's own check is of what
// it would write, and not of the file that it read.
var sarifSchema = sync.OnceValues(func() (*gojsonschema.Schema, error) {
	dir, err := exec.Command("go", "list", "-find", "-f={{.Dir}}", reflect.TypeFor[sarif.Report]().PkgPath()).Output()
	if err != nil {
		return nil, err
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	if err != nil {
		return nil, err
	}
	return gojsonschema.NewSchema(gojsonschema.NewBytesLoader(source[bytes.IndexByte(source, '{') : bytes.LastIndexByte(source, '}')+1]))
})

func sarifErrors(t *testing.T, text string) []gojsonschema.ResultError {
	schema, err := sarifSchema()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	result, err := schema.Validate(gojsonschema.NewStringLoader(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return result.Errors()
}

func readSARIF(t *testing.T, dir string) *sarif.Run {
	g, text, log := NewWithT(t), read(t, dir, "report.sarif"), &sarif.Report{}
	g.Expect(sarifErrors(t, text)).To(BeEmpty())
	g.Expect(sarifErrors(t, strings.Replace(text, `"executionSuccessful"`, `"successful"`, 1))).NotTo(BeEmpty())
	g.Expect(json.Unmarshal([]byte(text), log)).To(Succeed())
	return log.Runs[0]
}

func TestSARIFIsValidAndPointsIntoTheRepository(t *testing.T) {
	g, r := NewWithT(t), explained(failing(2))
	r.Findings[0].Sites[0].File = "src/my book#1.py"
	r.Compare(passing())
	r.Accept([]stack.Acceptance{{ID: "duplicate-1", Reason: "later"}}, start)
	result := readSARIF(t, save(t, r)).Results[0]
	at := result.Locations[0].PhysicalLocation
	g.Expect(*at.ArtifactLocation.URI).To(Equal("services/apps/pay/src/my%20book%231.py"))
	g.Expect(*at.Region.StartLine).To(Equal(10))
	g.Expect(result.RelatedLocations).To(HaveLen(2))
	g.Expect(*result.Suppressions[0].Justification).To(Equal("later"))
	g.Expect(*result.BaselineState).To(Equal("new"))

	g.Expect(readSARIF(t, save(t, passing())).Results).To(BeEmpty())
	g.Expect(readSARIF(t, save(t, soaked(awkward[2]))).Results[0].Locations).To(HaveLen(1))
}

func TestAnnotationsPutEachCauseOnItsLine(t *testing.T) {
	g, r := NewWithT(t), explained(failing(2))
	r.Findings[0].Summary, r.Findings[0].Function = "100% twice\n::error::hush-1234", "A,b::c"
	r.Secrets = []string{"hush-1234"}
	annotations := func() []string {
		var text strings.Builder
		g.Expect(reports.WriteAnnotations(&text, r)).To(Succeed())
		return slices.Collect(strings.Lines(text.String()))
	}
	g.Expect(annotations()).To(HaveExactElements(
		HavePrefix(`::error title=Aftermath%3A duplicate in A%2Cb%3A%3Ac,file=services/apps/pay/src/book.py,line=10::`+
			`100%25 twice\n::error::[redacted]%0AFault: `),
		HavePrefix("::warning title=Aftermath%3A question about Audit,file=services/apps/pay/src/receipts.py,line=4::"),
		And(HavePrefix("::notice "), ContainSubstring("Not tested: Refunds")),
	))
	r.Compare(explained(failing(2)))
	g.Expect(annotations()).NotTo(ContainElement(HavePrefix("::error")), "the baseline knows it")
}

func TestShardsJoinTheirScopesAndLines(t *testing.T) {
	g, first, second := NewWithT(t), explained(failing(2)), explained(failing(2))
	first.Shard, second.Shard, first.Scope.Omitted = "1/2", "2/2", nil
	second.Scope = &reports.Scope{Tested: []string{"Refunds"}}
	second.Lines[0].Reached, second.Lines[0].Missed = []int{1, 4, 6, 8}, []reports.MissedLine{{Line: 2, Text: "skip()"}, {Line: 9}}

	half, err := reports.Merge(first)
	g.Expect(half, err).To(HaveField("Scope.Partial", true))
	whole, err := reports.Merge(first, second)
	g.Expect(whole, err).To(And(HaveField("Scope.Partial", false), HaveField("Scope.Untested", BeEmpty()), HaveField("Questions", HaveLen(1))))
	g.Expect(whole.Excused).To(ConsistOf(HaveField("Runs", 6)))

	dir := save(t, whole)
	g.Expect(read(t, dir, "coverage.lcov")).To(Equal(
		"SF:services/apps/pay/src/book.go\nDA:1,1\nDA:2,0\nDA:4,1\nDA:6,1\nDA:8,1\nDA:9,1\nLF:6\nLH:5\nend_of_record\n"))
	g.Expect(read(t, dir, "coverage.goprofile")).To(HavePrefix("mode: set\n./apps/pay/src/book.go:1.1,2.0 1 1\n./apps/pay/src/book.go:2.1,3.0 1 0\n"))
	g.Expect(filepath.Join(save(t, failing(2)), "coverage.lcov")).NotTo(BeAnExistingFile())
}

func TestThePageExplainsItsRulesAndNumbersOnlyCallsThatRepeat(t *testing.T) {
	g, r := NewWithT(t), failing(2)
	r.Findings[0].Summary = "It came again (SQS-10)"
	retry := r.Coverage[0]
	retry.Occurrence, retry.Recovery = 2, true
	r.Coverage = append(r.Coverage, retry)
	page := formats(t, r)["html"]
	g.Expect(page).To(And(ContainSubstring("SQS-10Deleting with an older handle"), Not(ContainSubstring("SQS-1Limits"))))
	g.Expect(page).To(And(ContainSubstring("made again after a fault"), Not(MatchRegexp(`Accounts #2|call 2`)), ContainSubstring("Σ is the sum")))
	r.Coverage[1].Recovery = false
	g.Expect(formats(t, r)["html"]).To(ContainSubstring("Consumer, call 2"))
}
