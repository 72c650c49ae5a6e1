package serverless

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/template"
)

type files map[string]string

// write returns the path of the service's file.
func (f files) write(t testing.TB) string {
	t.Helper()
	tree, dir := fstest.MapFS{}, t.TempDir()
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	NewWithT(t).Expect(os.CopyFS(dir, tree)).To(Succeed())
	if f["serverless.ts"] != "" {
		return filepath.Join(dir, "serverless.ts")
	}
	return filepath.Join(dir, "serverless.yml")
}

// reach reads a service: all of it, or what the ids reach.
func reach(path string, given map[string]string, ids ...string) (template.Part, error) {
	values := template.NewValues(given)
	d, err := Read(path, values)
	if err != nil {
		return template.Part{}, err
	}
	return partOf(d, values, ids...)
}

func partOf(d template.Document, values *template.Values, ids ...string) (template.Part, error) {
	t, err := template.Build(d, values)
	if err != nil {
		return template.Part{}, err
	}
	if t.Outline(); len(ids) == 0 {
		return t.Whole()
	}
	return t.Reach(ids...)
}

func mustRead(t *testing.T, f files, given map[string]string, ids ...string) template.Part {
	t.Helper()
	part, err := reach(f.write(t), given, ids...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return part
}
