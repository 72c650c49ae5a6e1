// Package atomicfile writes files that a reader never sees half done.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write replaces a file whole, or not at all.
func Write(path string, content []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
