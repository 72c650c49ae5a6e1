package repo

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// TestTheTutorial writes the page's files into a new module, section by section, and runs the suite where the page does.
func TestTheTutorial(t *testing.T) {
	g, m := NewWithT(t), newModule(t, "example.com/shop")
	var ends []bool
	for section := range strings.SplitSeq(read(t, "docs/tutorial.md"), "\n## ") {
		for _, file := range blocksIn(section, `\w+ file`) {
			heading, _, _ := strings.Cut(file, "\n")
			path := filepath.Join(m.dir, strings.TrimLeft(heading, "#/ "))
			g.Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
			g.Expect(os.WriteFile(path, []byte(file), 0o644)).To(Succeed())
		}
		if !strings.Contains(section, "`go test`") {
			continue
		}
		output, err := m.try("go", "test", "-vet=off", "-ldflags=-w", ".", "-ginkgo.no-color")
		ends = append(ends, err == nil)
		g.Expect(err != nil).To(Equal(strings.Contains(section, "`go test` now fails")), output)
		for _, quoted := range blocksIn(section, "text") {
			for part := range strings.SplitSeq(quoted, "...") {
				g.Expect(squeeze(output)).To(ContainSubstring(squeeze(part)), output)
			}
		}
	}
	g.Expect(ends).To(Equal([]bool{true, false, true}))
}
