package reports_test

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

var savedFiles = []string{"journals.json.gz", "junit.xml", "report.html", "report.json", "report.sarif", "summary.md"}

func names(t *testing.T, dir string) (all []string) {
	entries, err := os.ReadDir(dir)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

func TestASavedReportIsDrawnAgainTheSame(t *testing.T) {
	g := NewWithT(t)
	r := failing(3)
	r.Subject = &stack.App{Name: "payments", Work: []stack.Work{{To: "Payments", Sample: json.RawMessage(`{"id":"pay-1"}`)}}}
	first := save(t, r)
	g.Expect(names(t, first)).To(Equal(savedFiles))
	loaded, err := reports.Load(first)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(loaded.Subject.Work).To(Equal(r.Subject.Work))
	g.Expect(loaded.Journals["sweep"]).To(Equal(r.Journals["sweep"]))
	second := save(t, loaded)
	for _, name := range savedFiles {
		g.Expect(read(t, second, name)).To(Equal(read(t, first, name)), name)
	}
}

func TestAPassHasEveryPromisedField(t *testing.T) {
	var fields map[string]any
	g := NewWithT(t)
	g.Expect(json.Unmarshal([]byte(read(t, save(t, passing()), "report.json")), &fields)).To(Succeed())
	g.Expect(fields).To(And(HaveKeyWithValue("schema", 1.0), HaveKeyWithValue("verdict", "pass"), HaveKeyWithValue("findings", []any{}),
		HaveKey("backend"), HaveKey("seed"), HaveKey("stats"), HaveKey("scenarios")))
}

func TestAReaderNeverSeesAFileChange(t *testing.T) {
	g := NewWithT(t)
	dir := save(t, failing(2))
	before := read(t, dir, "report.json")
	reader, err := os.Open(filepath.Join(dir, "report.json"))
	g.Expect(err).NotTo(HaveOccurred())
	defer reader.Close()
	g.Expect(reports.Save(dir, passing())).To(Succeed())
	g.Expect(io.ReadAll(reader)).To(BeEquivalentTo(before))
	g.Expect(read(t, dir, "report.json")).NotTo(Equal(before))
}

func TestAFailedSaveKeepsTheOldVerdictAndLeavesNoLitter(t *testing.T) {
	g := NewWithT(t)
	dir := save(t, failing(2))
	before, blocked := read(t, dir, "report.json"), filepath.Join(dir, "summary.md")
	g.Expect(os.Remove(blocked)).To(Succeed())
	g.Expect(os.Mkdir(blocked, 0o755)).To(Succeed())
	g.Expect(reports.Save(dir, passing())).To(MatchError(ContainSubstring(blocked)))
	g.Expect(read(t, dir, "report.json")).To(Equal(before))
	g.Expect(names(t, dir)).To(Equal(savedFiles))
}

// The files in testdata/v1 stand for every baseline that users keep. They are never made again.
func TestVersion1AlwaysOpens(t *testing.T) {
	g := NewWithT(t)
	old, err := reports.Load("testdata/v1")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(old.Verdict).To(Equal(ledger.Fail))
	g.Expect(old.Scenarios[1].Ledger.Amounts.Expected).To(Equal("2500"))
	g.Expect(old.Journals["sweep"].Story("pay-2")).To(HaveLen(len(old.Findings[0].Story)))
	g.Expect(reports.TerminalText(old, false)).To(ContainSubstring("The balance moved twice"))

	now := failing(2)
	now.Compare(old)
	g.Expect(now.Baseline).To(Equal(&reports.Comparison{Known: []string{"duplicate-1"}}))
}

func TestLoad(t *testing.T) {
	good := read(t, "testdata/v1/report.json")
	for text, want := range map[string]string{
		"\uFEFF" + strings.ReplaceAll(good, "\n", "\r\n"):   "",
		`{"schema": 1, "verdict": "pass", "addedLater": 1}`: "",
		`{"schema": 2, "verdict": {"gate": "pass"}}`:        "has schema 2, but this release of Aftermath reads up to 1: upgrade it",
		"{\n\"schema\": 1,\n<<<<<<< HEAD":                   "report.json:3: not an Aftermath report",
		"{\"schema\": 1,\n\"findings\": 3}":                 "report.json:2: not an Aftermath report",
		"":                                                  "report.json:1: not an Aftermath report",
		"\xff\xfe{\x00}\x00":                                "UTF-8",
		`{"name": "a package.json"}`:                        "it needs a schema and a verdict",
		`{"schema": 1, "verdict": "green"}`:                 "it needs a schema and a verdict",
	} {
		g := NewWithT(t)
		dir := t.TempDir()
		g.Expect(os.WriteFile(filepath.Join(dir, "report.json"), []byte(text), 0o644)).To(Succeed())
		if _, err := reports.Load(dir); want == "" {
			g.Expect(err).NotTo(HaveOccurred())
		} else {
			g.Expect(err).To(MatchError(ContainSubstring(want)))
		}
	}
}

func TestJournalsThatCannotBeReadAreRefused(t *testing.T) {
	zipped := func(text string) string {
		var file strings.Builder
		w := gzip.NewWriter(&file)
		io.WriteString(w, text) //nolint:errcheck // A Builder takes any write.
		w.Close()
		return file.String()
	}
	for content, want := range map[string]string{
		zipped(`{"journals": [], "schema": 2}`): "has schema 2",
		zipped(`{"schema": 1, "jour`):           "journals.json.gz is damaged",
		"plain text":                            "journals.json.gz is damaged",
	} {
		g := NewWithT(t)
		dir := save(t, passing())
		g.Expect(os.WriteFile(filepath.Join(dir, "journals.json.gz"), []byte(content), 0o644)).To(Succeed())
		g.Expect(reports.Load(dir)).Error().To(MatchError(ContainSubstring(want)))
		g.Expect(reports.Load(filepath.Join(dir, "report.json"))).NotTo(BeNil(), "a baseline needs no journals")
	}
}

func TestSavesIntoOneFolderDoNotMix(t *testing.T) {
	g := NewWithT(t)
	for range 20 {
		dir, done := t.TempDir(), make(chan error)
		for _, r := range []*reports.Report{passing(), failing(2)} {
			go func() { done <- reports.Save(dir, r) }()
		}
		g.Expect([]error{<-done, <-done}).To(HaveEach(Succeed()))
		kept, err := reports.Load(dir)
		g.Expect(err).NotTo(HaveOccurred())
		for _, name := range []string{"report.html", "junit.xml", "summary.md"} {
			g.Expect(strings.Contains(read(t, dir, name), failing(2).Findings[0].ID)).To(Equal(len(kept.Findings) > 0), name)
		}
	}
}
