// Package outdir keeps the files of a report in a folder, so that no reader sees half a file and no two commands
// leave a mixture of theirs.
package outdir

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// File is one format of a report of type R.
type File[R any] struct {
	Name  string
	Write func(io.Writer, R) error
	// When, if set, says which reports have this file.
	When func(R) bool
}

// Make creates the folder, and fails if no file can be written in it.
func Make(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	probe, err := renameio.TempFile(dir, "probe")
	if err != nil {
		return err
	}
	return probe.Cleanup()
}

// Save replaces the files in their order, each whole or not at all.
func Save[R any](dir string, files []File[R], report R) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	defer lock(dir).Close()
	for _, file := range files {
		if file.When != nil && !file.When(report) {
			continue
		}
		var content bytes.Buffer
		path := filepath.Join(dir, file.Name)
		err := file.Write(&content, report)
		if err == nil {
			err = renameio.WriteFile(path, content.Bytes(), 0o644, renameio.WithTempDir(dir))
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", path, err)
		}
	}
	return nil
}

// Remove deletes the files, the last first, and nothing else.
func Remove[R any](dir string, files []File[R]) error {
	defer lock(dir).Close()
	for _, file := range slices.Backward(files) {
		if err := os.Remove(filepath.Join(dir, file.Name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// lock locks the folder itself, which leaves no file in it. NFS refuses that, and a report is better written
// unlocked than not at all.
func lock(dir string) *flock.Flock {
	held := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	_ = held.Lock()
	return held
}
