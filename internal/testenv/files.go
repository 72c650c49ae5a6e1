package testenv

import (
	"os"
	"testing"
	"testing/fstest"
)

// Files holds the texts of a test's input files, by path.
type Files map[string]string

// Write puts the files in a folder that ends with the test, and returns it.
func (f Files) Write(t testing.TB) string {
	t.Helper()
	tree, dir := fstest.MapFS{}, t.TempDir()
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}
