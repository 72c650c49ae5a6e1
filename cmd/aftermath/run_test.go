package main

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

func TestFromInitToAFindingAndItsFix(t *testing.T) {
	p := newProject(t)
	if said := p.expect(exitPass, "PASS", "run", p.dir, "--out", p.out); strings.ContainsAny(said, "\x1b\r") {
		t.Errorf("piped output holds colour or progress:\n%q", said)
	}
	p.expect(exitPass, "low-max-receive-count", "lint", p.dir)
	p.expect(exitFindings, "FAIL", "lint", p.dir, "--strict")

	p.dropGuard()
	finding := p.gate(exitFindings, "counts the same work more than once", "--scenario", "resend").Findings[0]
	p.expect(exitFindings, finding.ID, "repro", finding.Repro, p.dir)

	page := filepath.Join(p.out, "report.html")
	p.check(os.Remove(page))
	if said := p.expect(exitFindings, finding.ID, "report", p.out); strings.Contains(said, "saved journals") || strings.Contains(said, "not judged again") {
		t.Errorf("the saved journals do not give the same findings:\n%s", said)
	}
	_, err := os.Stat(page)
	p.check(err)

	p.edit("main.go", "const guard = ``", "const guard = `\"ConditionExpression\":\"attribute_not_exists(id)\",`")
	p.expect(exitPass, "PASS", "repro", finding.Repro, p.dir)
}

func TestAgainstACommitOnlyNewFindingsFail(t *testing.T) {
	p := newProject(t)
	p.check(os.Rename(filepath.Join(p.dir, "aftermath.yaml"), filepath.Join(p.dir, "aftermath.yml")))
	p.git("init")
	p.commit()
	p.dropGuard()
	p.commit()
	p.write("notes.txt", "")
	p.git("add", "notes.txt")
	before := p.git("status", "--porcelain") + p.git("worktree", "list")

	flags := []string{"--against", "HEAD~1", "--scenario", "poison,resend"}
	r := p.gate(exitFindings, "duplicate", flags...)
	if c := r.Baseline; len(c.New) != 1 || !strings.HasPrefix(c.New[0].ID, "duplicate-") || len(c.Known) != 1 {
		t.Errorf("want the duplicate as new, and the warning as known: %+v", c)
	}
	if after := p.git("status", "--porcelain") + p.git("worktree", "list"); after != before {
		t.Errorf("the repository changed from\n%sto\n%s", before, after)
	}

	p.edit("main.go", "bill(", "charge(")
	p.commit()
	p.gate(exitPass, "2 known findings", flags...)
	p.expect(exitBadInput, "not a commit here", "run", p.dir, "--out", p.out, "--against", "--output=x")
	if left, _ := filepath.Glob(filepath.Join(p.out, "[^.]*")); len(left) > 0 {
		t.Errorf("the last run's pass is still there: %v", left)
	}

	p.edit("template.yaml", "CodeUri: .", "CodeUri: "+p.dir)
	p.commit()
	p.expect(exitBadInput, "today's and not that commit's", "run", p.dir, "--out", p.out, "--against", "HEAD")
}

func TestABaselineOrAnAcceptanceLetsAKnownFindingPass(t *testing.T) {
	p := newProject(t)
	p.dropGuard()
	id := p.gate(exitFindings, "FAIL", "--scenario", "resend").Findings[0].ID
	p.gate(exitPass, "2 known findings", "--scenario", "resend", "--seed", "9", "--baseline", filepath.Join(p.out, "report.json"))

	p.edit("aftermath.yaml", "\nwork:", "\naccept: [{id: "+id+", reason: billed monthly, expires: 2999-01-01}]\nwork:")
	p.gate(exitPass, "billed monthly", "--scenario", "resend")
	p.edit("aftermath.yaml", "2999", "2001")
	p.gate(exitFindings, id, "--scenario", "resend")
}

func TestAnInterruptionIsNoRegression(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	baseline := &reports.Report{Scenarios: []reports.Scenario{{Name: "sweep", Verdict: ledger.Pass}}}
	r := &reports.Report{Scenarios: []reports.Scenario{{Name: "sweep", Verdict: ledger.Inconclusive}}}
	if compare(stopped, r, baseline); r.Verdict != ledger.Inconclusive {
		t.Errorf("verdict %s", r.Verdict)
	}
}

func TestShardsMergeAndAMissingOneIsNoPass(t *testing.T) {
	p := newProject(t)
	shards := []string{t.TempDir(), t.TempDir()}
	p.expect(exitPass, "", "run", p.dir, "--scenario", "sweep", "--shard", "1/2", "--out", shards[0])
	p.expect(exitPass, "", "run", p.dir, "--scenario", "sweep", "--shard", "2/2", "--out", shards[1])
	p.expect(exitPass, "PASS", "merge", "--out", p.out, shards[0], shards[1])
	p.expect(exitInconclusive, "missing: 2", "merge", "--out", p.out, shards[0])
}

func TestAHandlerThatDoesNotBuildIsInconclusive(t *testing.T) {
	p := newProject(t)
	p.edit("main.go", "func bill(", "func pay(")
	r := p.gate(exitInconclusive, "undefined: bill")
	if slices.ContainsFunc(r.Findings, func(f ledger.Finding) bool { return f.Severity == ledger.Error }) {
		t.Errorf("findings: %+v", r.Findings)
	}
}

func TestBadUsageAndInputExitWithTheCause(t *testing.T) {
	p := newProject(t)
	t.Chdir(p.out)
	for says, args := range map[string][]string{
		"Did you mean":     {"runn"},
		"unknown flag":     {"run", "--fast"},
		"unknown scenario": {"run", p.dir, "--scenario", "poisson"},
		"unknown backend":  {"run", p.dir, "--backend", "aws", "--out", p.out},
		"give I/N":         {"run", p.dir, "--shard", "3/2"},
		"leaves out":       {"run", p.dir, "--scenario", "poison", "--budget", "1m"},
		"is empty":         {"run", p.dir, "--against", ""},
		"be written":       {"run", p.dir, "--out", filepath.Join(p.dir, "main.go")},
		"negative":         {"run", p.dir, "--runs", "-4"},
		"aftermath init":   {"run", t.TempDir()},
		"absent.json":      {"run", p.dir, "--baseline", "absent.json"},
		"repro token":      {"repro", "am1_AAAA", p.dir},
		"report.json":      {"report", t.TempDir()},
	} {
		p.expect(exitBadInput, says, args...)
	}
	p.edit("template.yaml", "Timeout: 20", "Timeout: soon")
	p.expect(exitBadInput, "template.yaml:23", "run", p.dir)
}

func TestVersionAndCompletion(t *testing.T) {
	p := project{T: t}
	p.expect(exitPass, "aftermath version", "--version")
	p.expect(exitPass, "__start_aftermath", "completion", "bash")
	p.expect(exitPass, "zero-concurrency", "__complete", "run", "--scenario", "")
}

func TestTwoGatesThatShareAFolderLeaveOneWholeReport(t *testing.T) {
	sound, broken := newProject(t), newProject(t)
	broken.dropGuard()
	codes := make(chan int)
	for _, p := range []project{sound, broken} {
		go func() {
			codes <- execute(t.Context(), []string{"run", p.dir, "--scenario", "resend", "--out", sound.out}, io.Discard, io.Discard)
		}()
	}
	if a, b := <-codes, <-codes; min(a, b) != exitPass || max(a, b) != exitFindings {
		t.Fatalf("exits %d and %d, want a pass and a failure", a, b)
	}
	kept, err := reports.Load(sound.out)
	sound.check(err)
	summary, err := os.ReadFile(filepath.Join(sound.out, "summary.md"))
	sound.check(err)
	if bytes.Contains(summary, []byte("more than once")) != (kept.Verdict == ledger.Fail) {
		t.Errorf("report.json says %s, beside this summary:\n%s", kept.Verdict, summary)
	}
}
