package reports

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const journalsFile = "journals.json.gz"

type savedJournals struct {
	Schema   int                        `json:"schema"`
	App      *stack.App                 `json:"app,omitempty"`
	Journals map[string]*ledger.Journal `json:"journals"`
}

func writeJournals(w io.Writer, r *Report) error {
	zipped := gzip.NewWriter(w)
	return errors.Join(json.NewEncoder(zipped).Encode(savedJournals{Schema, r.Subject, r.Journals}), zipped.Close())
}

// readJournals takes a missing file for no journals: report.json alone is a whole report.
func (r *Report) readJournals(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	var saved savedJournals
	unzipped, err := gzip.NewReader(file)
	if err == nil {
		// A field of another type does not stop the decoder, so the schema is read all the same.
		err = json.NewDecoder(unzipped).Decode(&saved)
	}
	if saved.Schema > Schema {
		return tooNew(path, saved.Schema)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged; without it the report has no timelines: %w", path, err)
	}
	maps.DeleteFunc(saved.Journals, func(_ string, j *ledger.Journal) bool { return j == nil })
	r.Subject, r.Journals = saved.App, saved.Journals
	return nil
}
