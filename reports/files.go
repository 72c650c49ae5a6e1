package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/aftermath/aftermath/internal/outdir"
	"github.com/aftermath/aftermath/ledger"
)

const reportFile = "report.json"

// files are in the order in which they are written.
var files = []outdir.File[*Report]{
	{Name: journalsFile, Write: writeJournals},
	{Name: "report.html", Write: writeHTML},
	{Name: "junit.xml", Write: writeJUnit},
	{Name: "summary.md", Write: writeMarkdown},
	{Name: "report.sarif", Write: writeSARIF},
	{Name: "coverage.lcov", Write: writeLCOV, When: func(r *Report) bool { return len(r.Lines) > 0 }},
	{Name: "coverage.goprofile", Write: writeGoProfile, When: func(r *Report) bool { return slices.ContainsFunc(r.Lines, isGo) }},
	{Name: reportFile, Write: writeJSON},
}

// Remove deletes what Save wrote into dir, and nothing else.
func Remove(dir string) error { return outdir.Remove(dir, files) }

// Save writes report.json, report.html, report.sarif, junit.xml, summary.md and journals.json.gz into dir,
// with secrets redacted, and coverage.lcov if the report has Lines. Each file is replaced whole or not at
// all, and report.json last.
func Save(dir string, r *Report) error { return outdir.Save(dir, files, r.publicWithJournals()) }

func writeJSON(w io.Writer, r *Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// Load reads a report.json. Given the folder that Save wrote, it reads the journals too.
func Load(path string) (*Report, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return readReport(path)
	}
	r, err := readReport(filepath.Join(path, reportFile))
	if err != nil {
		return nil, err
	}
	if err := r.readJournals(filepath.Join(path, journalsFile)); err != nil {
		return nil, err
	}
	return r, nil
}

func readReport(path string) (*Report, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	// The schema is read first, because a newer one may have given a field another type.
	var header struct{ Schema int }
	if err := json.Unmarshal(text, &header); err != nil {
		return nil, notAReport(path, text, err)
	}
	if header.Schema > Schema {
		return nil, tooNew(path, header.Schema)
	}
	r := &Report{}
	if err := json.Unmarshal(text, r); err != nil {
		return nil, notAReport(path, text, err)
	}
	if r.Schema < 1 || r.Verdict.Worse(ledger.Pass) != r.Verdict {
		return nil, fmt.Errorf("%s is not an Aftermath report: it needs a schema and a verdict", path)
	}
	return r, nil
}

func tooNew(path string, schema int) error {
	return fmt.Errorf("%s has schema %d, but this release of Aftermath reads up to %d: upgrade it, or make the report again",
		path, schema, Schema)
}

func notAReport(path string, text []byte, err error) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mismatch.Offset
	}
	line := 1 + bytes.Count(text[:max(offset-1, 0)], []byte("\n"))
	return fmt.Errorf("%s:%d: not an Aftermath report in UTF-8 JSON: %w", path, line, err)
}
