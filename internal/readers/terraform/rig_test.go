package terraform

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/testenv"
)

type files = testenv.Files

// reach reads a root module: all of it, or what the ids reach.
func reach(dir string, options Options, given map[string]string, ids ...string) (template.Part, error) {
	values := template.NewValues(given)
	d, err := Read(dir, options, values)
	if err != nil {
		return template.Part{}, err
	}
	t, err := template.Build(d, values)
	if err != nil {
		return template.Part{}, err
	}
	if t.Outline(); len(ids) == 0 {
		return t.Whole()
	}
	return t.Reach(ids...)
}

func mustRead(t *testing.T, f files, ids ...string) template.Part {
	t.Helper()
	part, err := reach(f.Write(t), Options{}, nil, ids...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return part
}
