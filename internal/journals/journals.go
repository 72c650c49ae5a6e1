// Package journals stores the runs behind a report, so that they can be judged and drawn again
// without running anything.
package journals

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/aftermath/aftermath/internal/atomicfile"
	"github.com/aftermath/aftermath/internal/reconcile"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const (
	// FileName is the file's name beside report.json.
	FileName = "journals.json.gz"
	version  = 1
	maxBytes = 1 << 30
)

// File is the content of journals.json.gz.
type File struct {
	Version int       `json:"version"`
	App     stack.App `json:"app"`
	Clean   []Clean   `json:"clean"`
	Runs    []Run     `json:"runs"`
}

// Clean is a run without faults.
type Clean struct {
	Variant reconcile.Variant `json:"variant"`
	Journal *ledger.Journal   `json:"journal"`
}

// Run is the journal of a scenario, or of a finding's cause.
type Run struct {
	Name     string `json:"name"`
	Scenario string `json:"scenario"`
	// Studied are the items whose clean runs it is judged by.
	Studied []stack.Item `json:"studied"`
	// Alternatives are the unspecified rules that took their other reading.
	Alternatives []string        `json:"alternatives,omitempty"`
	Journal      *ledger.Journal `json:"journal"`
}

// Save writes the file into a folder, whole or not at all, with secrets redacted.
func (f File) Save(dir string, secrets []string) error {
	f = f.redacted(secrets)
	f.Version = version
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if err := json.NewEncoder(w).Encode(f); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, FileName), packed.Bytes())
}

// Load reads the file in a folder.
func Load(dir string) (*File, error) {
	path := filepath.Join(dir, FileName)
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := decode(packed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func decode(packed []byte) (*File, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(r, maxBytes))
	if err != nil {
		return nil, err
	}
	// The version is read first, because a newer one may have given a field another type.
	var header struct{ Version int }
	if err := json.Unmarshal(text, &header); err != nil {
		return nil, err
	}
	if header.Version != version {
		return nil, fmt.Errorf("it has version %d, but this release of Aftermath reads version %d", header.Version, version)
	}
	f := &File{}
	if err := json.Unmarshal(text, f); err != nil {
		return nil, err
	}
	return f, f.check()
}

// check refuses what reconciliation would trip over.
func (f *File) check() error {
	var all []*ledger.Journal
	for _, c := range f.Clean {
		all = append(all, c.Journal)
	}
	for _, run := range f.Runs {
		all = append(all, run.Journal)
	}
	for i, j := range all {
		if j == nil {
			return fmt.Errorf("journal %d is missing", i+1)
		}
		for _, call := range j.Calls {
			if call.Invocation < 0 || call.Invocation >= len(j.Invocations) {
				return fmt.Errorf("journal %d has a call that belongs to no invocation", i+1)
			}
		}
	}
	return nil
}
