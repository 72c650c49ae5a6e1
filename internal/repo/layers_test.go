package repo

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// layers are those of docs/architecture.md, lowest first. A package imports only from its own folder
// and from lower layers.
var layers = [][]string{
	{"docs", "stack", "internal/change", "internal/checkout", "internal/names", "internal/outdir", "internal/plain",
		"internal/redact", "internal/spy", "internal/testenv", "internal/tools", "internal/wildcard", "internal/yamlfile"},
	{"ledger", "internal/pattern", "internal/template", "internal/wire"},
	{"internal/readers"},
	{"internal/invariant"},
	{"faults", "fixtures", "internal/backend", "internal/config", "internal/draw", "internal/dynamo", "internal/host",
		"internal/lint", "internal/signals"},
	{"localstack", "reports", "internal/embedded", "internal/reconcile", "internal/tap"},
	{"internal/excerpt", "internal/work"},
	{"internal/engine"},
	{"internal/gate"},
	{"internal/drill", "internal/onboard"},
	{"internal/live"},
	{".", "cmd", "internal/bench", "internal/corpus", "suites"},
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func layerOf(dir string) (layer int, folder string) {
	for layer, folders := range layers {
		if i := slices.IndexFunc(folders, func(folder string) bool { return within(dir, folder) }); i >= 0 {
			return layer, folders[i]
		}
	}
	return -1, ""
}

// goFile is a Go file of the product. Its own are the packages of this module that it imports, by folder.
type goFile struct {
	*ast.File
	path, dir    string
	own, foreign []string
}

func goFiles(t *testing.T) []goFile {
	const module = "github.com/aftermath/aftermath"
	var all []goFile
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && path != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		if filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		s := goFile{File: file, path: path, dir: filepath.Dir(path)}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if rest, ok := strings.CutPrefix(imported, module); ok {
				s.own = append(s.own, filepath.Clean("."+rest))
			} else {
				s.foreign = append(s.foreign, imported)
			}
		}
		all = append(all, s)
		return nil
	})
	NewWithT(t).Expect(all, err).NotTo(BeEmpty())
	return all
}

func TestImportsRunOneWay(t *testing.T) {
	for _, s := range goFiles(t) {
		layer, folder := layerOf(s.dir)
		if layer < 0 {
			t.Errorf("%s is in no layer", s.path)
			continue
		}
		for _, imported := range s.own {
			if other, _ := layerOf(imported); other >= layer && !within(imported, folder) {
				t.Errorf("%s imports %s, which is not below it", s.path, imported)
			}
			if (folder == "faults" || folder == "fixtures") && imported != "stack" && imported != "ledger" {
				t.Errorf("%s imports %s, which is not a data package", s.path, imported)
			}
		}
	}
}

func TestOnlyLocalStackBringsInTestcontainers(t *testing.T) {
	for _, s := range goFiles(t) {
		for _, imported := range slices.Concat(s.own, s.foreign) {
			direct := within(imported, "github.com/testcontainers")
			if !within(s.dir, "localstack") && (direct || within(imported, "localstack") && !within(s.dir, "cmd")) {
				t.Errorf("%s imports %s", s.path, imported)
			}
		}
	}
}

func TestTheJudgeHasNoClockAndNoClient(t *testing.T) {
	pure := []string{"stack", "ledger", "internal/reconcile", "internal/signals", "internal/plain", "internal/names",
		"internal/reconcile/document", "internal/reconcile/noise", "internal/pattern", "internal/wildcard"}
	outside := []string{"net/http", "os", "math/rand", "crypto/rand", "github.com/aws"}
	clock := []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"}
	for _, s := range goFiles(t) {
		if !slices.Contains(pure, s.dir) {
			continue
		}
		NewWithT(t).Expect(pure).To(ContainElements(slices.Compact(s.own)), "the imports of %s", s.path)
		for _, imported := range s.foreign {
			if s.dir == "stack" && imported == "net/http" {
				continue // An app holds the handlers of the hosts that a suite serves.
			}
			if imported == "net" || slices.ContainsFunc(outside, func(folder string) bool { return within(imported, folder) }) {
				t.Errorf("%s imports %s", s.path, imported)
			}
		}
		for node := range ast.Preorder(s.File) {
			if selector, ok := node.(*ast.SelectorExpr); ok && slices.Contains(clock, selector.Sel.Name) {
				if from, ok := selector.X.(*ast.Ident); ok && from.Name == "time" {
					t.Errorf("%s uses time.%s", s.path, selector.Sel.Name)
				}
			}
		}
	}
}
