package repo

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(content)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	NewWithT(t).Expect(paths, err).NotTo(BeEmpty())
	return paths
}

// blocks returns a page's code blocks in one language.
func blocks(t *testing.T, page, language string) []string {
	t.Helper()
	return blocksIn(read(t, page), language)
}

func blocksIn(text, language string) (all []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestManualQuotesTestedFiles(t *testing.T) {
	tested := squeeze(read(t, "run_test.go") + read(t, "example_test.go"))
	for _, path := range append(glob(t, "testdata/orders/*_test.go"), glob(t, "suites/*_test.go")...) {
		tested += squeeze(read(t, path))
	}
	seen := 0
	for _, page := range append(glob(t, "docs/*.md"), "README.md") {
		for _, example := range blocks(t, page, "go") {
			if seen++; !strings.Contains(tested, squeeze(example)) {
				t.Errorf("no tested file holds this example from %s:\n%s", page, example)
			}
		}
	}
	NewWithT(t).Expect(seen).To(BeNumerically(">", 5))
}

func TestManualNamesEveryFunction(t *testing.T) {
	manual := read(t, "docs/suites.md")
	for _, path := range glob(t, "*.go") {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		for _, declaration := range file.Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok || !f.Name.IsExported() || file.Name.Name != "aftermath" || path == "matching.go" || f.Name.Name == "GomegaString" || isPrivateMethod(f) {
				continue
			}
			if !regexp.MustCompile(`\b` + f.Name.Name + `\(`).MatchString(manual) {
				t.Errorf("the manual leaves out %s", f.Name)
			}
		}
	}
}

func isPrivateMethod(f *ast.FuncDecl) bool {
	if f.Recv == nil {
		return false
	}
	receiver, ok := f.Recv.List[0].Type.(*ast.Ident)
	return ok && !receiver.IsExported()
}
