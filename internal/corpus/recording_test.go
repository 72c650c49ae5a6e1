package corpus

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

// A recording is the journals.json.gz of a gate, with the app's digest as its name. It also holds
// every run that was judged, under runPrefix and the run's repro token.
const (
	journalsFile = "journals.json.gz"
	runPrefix    = "run "
)

func (e entry) recordingPath() string { return "testdata/recordings/" + e.name + ".json.gz" }

// record plays the app, saves its journals, and returns what the gate said.
func (e entry) record(t *testing.T) outcome {
	var mu sync.Mutex
	runs := map[string]*ledger.Journal{}
	r := e.play(t, gate.Options{Scenarios: e.scenarios(), Judged: func(token string, j *ledger.Journal) {
		mu.Lock()
		defer mu.Unlock()
		runs[runPrefix+token] = j
	}})
	// These are among the runs already, or are shrunk forms of them.
	for _, s := range r.Scenarios {
		delete(r.Journals, s.Name)
	}
	for _, f := range r.Findings {
		delete(r.Journals, f.Cause)
	}
	for name, j := range runs {
		r.Journals[name] = j
	}
	r.Subject.Name = e.digest()

	g := NewWithT(t)
	// A runtime's error names the files of libraries, and so this machine's home folder.
	home, err := os.UserHomeDir()
	g.Expect(err).NotTo(HaveOccurred())
	for _, j := range r.Journals {
		for i := range j.Invocations {
			j.Invocations[i].Response = strings.ReplaceAll(j.Invocations[i].Response, home+"/", "~/")
		}
	}
	dir := t.TempDir()
	g.Expect(reports.Save(dir, r)).To(Succeed())
	saved, err := os.ReadFile(filepath.Join(dir, journalsFile))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(os.MkdirAll(filepath.Dir(e.recordingPath()), 0o755)).To(Succeed())
	g.Expect(os.WriteFile(e.recordingPath(), saved, 0o644)).To(Succeed())
	return outcomeOf(r)
}

// recording opens the saved journals as those of a report that has found nothing yet.
func (e entry) recording(t *testing.T) (*reports.Report, error) {
	saved, err := os.ReadFile(e.recordingPath())
	if err != nil {
		return nil, err
	}
	g := NewWithT(t)
	dir := t.TempDir()
	g.Expect(os.WriteFile(filepath.Join(dir, journalsFile), saved, 0o644)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(dir, "report.json"), []byte(`{"schema": 1, "verdict": "pass"}`), 0o644)).To(Succeed())
	r, err := reports.Load(dir)
	if err == nil && r.Subject.Name != e.digest() {
		return nil, fmt.Errorf("%s is stale: the app has changed", e.recordingPath())
	}
	return r, err
}

// replay judges every saved run as `aftermath report` would, with no process.
func (e entry) replay(t *testing.T) outcome {
	again := fmt.Sprintf("record it with: go test ./internal/corpus -record -run 'Corpus/%s$'", e.name)
	g := NewWithT(t)
	r, err := e.recording(t)
	if err != nil {
		t.Fatalf("%v\n%s", err, again)
	}
	o := outcome{verdict: ledger.Skipped}
	for name, j := range r.Journals {
		text, isRun := strings.CutPrefix(name, runPrefix)
		if !isRun {
			continue
		}
		token, err := gate.ParseToken(text)
		g.Expect(err).NotTo(HaveOccurred())
		result, err := gate.JudgeSaved(r, j, token)
		if err != nil {
			t.Fatalf("%v\n%s", err, again)
		}
		o.verdict = o.verdict.Worse(result.Verdict())
		o.findings, o.doubts = append(o.findings, result.Findings...), append(o.doubts, result.Doubts...)
		o.excused = append(o.excused, result.Excused...)
		for _, q := range result.Questions {
			o.doubts = append(o.doubts, q.Summary)
		}
	}
	return o
}

func TestARecordingGoesStaleWithItsAppAndNotWithItsLabel(t *testing.T) {
	g := NewWithT(t)
	e := entries(t)[0]
	e.Why += " Reworded."
	g.Expect(e.recording(t)).NotTo(BeNil())
	e.files[e.language.handler] += "\n"
	_, err := e.recording(t)
	g.Expect(err).To(MatchError(ContainSubstring("stale")))
}

func TestEveryRecordingHasAnApp(t *testing.T) {
	var want []string
	for _, e := range entries(t) {
		want = append(want, e.recordingPath())
	}
	NewWithT(t).Expect(filepath.Glob("testdata/recordings/*/*")).To(HaveEach(BeElementOf(want)))
}
