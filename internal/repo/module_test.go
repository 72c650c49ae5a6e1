package repo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	_ "github.com/aftermath/aftermath" // so that go test caches no result across a change to it
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

const library = "github.com/aftermath/aftermath"

// userModule is a module outside the checkout that requires the library. Its commands' temporary files go in scratch.
type userModule struct {
	t            *testing.T
	dir, scratch string
}

func newModule(t *testing.T, name string) userModule {
	g, m := NewWithT(t), userModule{t, t.TempDir(), t.TempDir()}
	checkout, err := os.Getwd()
	g.Expect(err).NotTo(HaveOccurred())
	// Starting from our own requirements needs no module that is not downloaded already.
	for _, name := range []string{"go.mod", "go.sum"} {
		g.Expect(os.WriteFile(filepath.Join(m.dir, name), []byte(read(t, name)), 0o644)).To(Succeed())
	}
	m.do("go", "mod", "edit", "-module="+name, "-require="+library+"@v0.0.0", "-replace="+library+"="+checkout)
	return m
}

func (m userModule) try(program string, args ...string) (string, error) {
	command := exec.CommandContext(m.t.Context(), program, args...)
	command.Dir = m.dir
	command.Env = append(os.Environ(), "GOWORK=off", "AFTERMATH_BACKEND=", "AFTERMATH_OUT=", "TMPDIR="+m.scratch)
	output, err := command.CombinedOutput()
	return string(output), err
}

func (m userModule) do(program string, args ...string) string {
	m.t.Helper()
	output, err := m.try(program, args...)
	NewWithT(m.t).Expect(err).NotTo(HaveOccurred(), output)
	return output
}

// TestAnotherModule uses the library as a team would: from its own module, on its own template.
func TestAnotherModule(t *testing.T) {
	g, m := NewWithT(t), newModule(t, "example.com/orders")
	module, scratch, try, do := m.dir, m.scratch, m.try, m.do
	g.Expect(os.CopyFS(module, os.DirFS("testdata/orders"))).To(Succeed())
	// go test caches nothing that read a brand new file, which would hide what we do about its cache.
	for _, name := range []string{"template.yaml", "aftermath.yaml"} {
		g.Expect(os.Chtimes(filepath.Join(module, name), time.Time{}, time.Now().Add(-time.Hour))).To(Succeed())
	}
	report := func() *reports.Report {
		t.Helper()
		r, err := reports.Load(filepath.Join(module, ".aftermath"))
		g.Expect(err).NotTo(HaveOccurred())
		return r
	}
	scenario := func(name string, verdict ledger.Verdict, reason OmegaMatcher) OmegaMatcher {
		return And(HaveField("Name", name), HaveField("Verdict", verdict), HaveField("Reason", reason))
	}

	g.Expect(do("go", "list", "-deps", "-test", ".")).To(And(
		ContainSubstring(library+"/internal/embedded"), Not(ContainSubstring("testcontainers")), Not(ContainSubstring(library+"/localstack")),
	))
	do("go", "test", "-vet=off", "-ldflags=-w", "-c", "-o", "orders.test")

	// The plain test passes, and is run again each time, since its handler may have changed.
	for range 2 {
		g.Expect(do("go", "test", "-vet=off", "-v", "-run=TestRecovery", ".")).To(And(ContainSubstring("--- PASS: TestRecovery"), Not(ContainSubstring("(cached)"))))
	}

	// The suite passes, and specs that a filter leaves out are not in the report.
	do("./orders.test", "-test.run=TestOrders", "-ginkgo.label-filter=!unhappy")
	passed := report()
	g.Expect(passed).To(And(HaveField("Verdict", ledger.Pass), HaveField("App", "Orders"), HaveField("Backend", "embedded")))
	g.Expect(passed.Scenarios).To(HaveExactElements(
		And(scenario("The consumer retries only the order that fails", ledger.Pass, BeEmpty()),
			HaveField("RetrySets", [][]string{{"o-2"}}), HaveField("Ledger.Completed", 3)),
		And(scenario("The consumer survives every fault", ledger.Pass, BeEmpty()), HaveField("Runs", BeNumerically(">", 20))),
	))

	// Two processes write one report, with every kind of ending in it.
	output, err := try("go", "tool", "ginkgo", "--procs=2", "--no-color", "--label-filter=unhappy", "--json-report=ginkgo.json", "./orders.test")
	g.Expect(err).To(HaveOccurred())
	failed := report()
	g.Expect(failed.Verdict).To(Equal(ledger.Fail))
	g.Expect(failed.Scenarios).To(HaveExactElements(
		scenario("Unhappy: expects its findings", ledger.Pass, BeEmpty()),
		scenario("Unhappy: fails", ledger.Fail, Equal("Expected to have no lost work, but the run lost o-2.")),
		scenario("Unhappy: has an idle fault", ledger.Inconclusive, HavePrefix("a fault never fired: outage")),
		scenario("Unhappy: is skipped", ledger.Skipped, HavePrefix("replay: ")),
		scenario("Unhappy: misuses a matcher, with a description", ledger.Inconclusive, HavePrefix("misuse: no item")),
	), output)
	g.Expect(failed.Findings).To(HaveEach(HaveField("Scenario", "Unhappy: fails")))
	g.Expect(failed.Findings).To(ConsistOf(HaveField("Kind", ledger.KindLost), HaveField("Kind", ledger.KindRetrySet)))
	g.Expect(failed.Journals).To(HaveKey(failed.Findings[0].Cause))

	// A failure points at the spec's own line, and reads as the manual shows it.
	g.Expect(output).To(MatchRegexp(`never fired(?s:.*?)In \[It\] at: \S*unhappy_test.go`))
	for part := range strings.SplitSeq(blocks(t, "docs/suites.md", "text")[0], "[the findings, each with its evidence and a likely fix]") {
		g.Expect(squeeze(output)).To(ContainSubstring(squeeze(part)), output)
	}
	g.Expect(output).To(And(ContainSubstring("faulty: absent"), MatchRegexp("fix: .*ReportBatchItemFailures")))

	for _, name := range []string{".aftermath/report.json", ".aftermath/report.html", ".aftermath/junit.xml", ".aftermath/summary.md", "ginkgo.json"} {
		content, err := os.ReadFile(filepath.Join(module, name))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(string(content)).To(And(ContainSubstring("charging with [redacted]"), Not(ContainSubstring("made-up-for-this-test"))), name)
	}
	g.Expect(filepath.Glob(filepath.Join(scratch, "aftermath-part-*"))).To(BeEmpty())
}
