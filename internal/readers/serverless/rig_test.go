package serverless

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/testenv"
)

type files = testenv.Files

// write writes a service, and returns the path of its file.
func write(t testing.TB, f files) string {
	t.Helper()
	dir := f.Write(t)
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
	part, err := reach(write(t, f), given, ids...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return part
}
