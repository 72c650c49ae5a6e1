// Package release holds the exported Go API to that of the last release.
package release

import (
	"bytes"
	"flag"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

const (
	module = "github.com/aftermath/aftermath"
	// pinned holds each package's export data, as in aftermath.faults.export, so that the check needs no git history.
	pinned = "testdata"
)

var pin = flag.String("pin", "", "the folder of a release, whose API is to be held from now on")

// importable loads the packages of a checkout that another module can import.
func importable(t *testing.T, dir string) []*types.Package {
	g := NewWithT(t)
	named, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedFiles}, "./...")
	g.Expect(err).NotTo(HaveOccurred())
	var paths []string
	for _, p := range named {
		if p.Name != "main" && len(p.GoFiles) > 0 && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			paths = append(paths, p.PkgPath)
		}
	}
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, paths...)
	g.Expect(err).NotTo(HaveOccurred())
	var all []*types.Package
	for _, p := range loaded {
		g.Expect(p.Errors).To(BeEmpty())
		all = append(all, p.Types)
	}
	return all
}

func releasedAPI(t *testing.T) (all []*types.Package) {
	g := NewWithT(t)
	files, err := os.ReadDir(pinned)
	g.Expect(files, err).NotTo(BeEmpty())
	imports := map[string]*types.Package{}
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(pinned, file.Name()))
		g.Expect(err).NotTo(HaveOccurred())
		path := filepath.Dir(module) + "/" + strings.ReplaceAll(strings.TrimSuffix(file.Name(), ".export"), ".", "/")
		p, err := gcexportdata.Read(bytes.NewReader(data), token.NewFileSet(), imports, path)
		g.Expect(err).NotTo(HaveOccurred())
		all = append(all, p)
	}
	return all
}

func pinAPI(t *testing.T, dir string) {
	for _, p := range importable(t, dir) {
		var data bytes.Buffer
		// With no files in the set, no path of this machine is written.
		NewWithT(t).Expect(gcexportdata.Write(&data, token.NewFileSet(), p)).To(Succeed())
		name := strings.ReplaceAll(strings.TrimPrefix(p.Path(), filepath.Dir(module)+"/"), "/", ".") + ".export"
		NewWithT(t).Expect(os.WriteFile(filepath.Join(pinned, name), data.Bytes(), 0o644)).To(Succeed())
	}
}

func breaks(before, after []*types.Package) (messages []string) {
	report := apidiff.ModuleChanges(&apidiff.Module{Path: module, Packages: before}, &apidiff.Module{Path: module, Packages: after})
	for _, change := range report.Changes {
		if !change.Compatible {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

func TestTheReleasedAPIStillHolds(t *testing.T) {
	if *pin != "" {
		pinAPI(t, *pin)
	}
	for _, message := range breaks(releasedAPI(t), importable(t, "../..")) {
		t.Errorf("this breaks code that was written for the release: %s", message)
	}
}

func TestARemovedFunctionIsABreak(t *testing.T) {
	before := releasedAPI(t)
	root := before[slices.IndexFunc(before, func(p *types.Package) bool { return p.Path() == module })]
	root.Scope().Insert(types.NewFunc(token.NoPos, root, "Gone", types.NewSignatureType(nil, nil, nil, nil, nil, false)))
	NewWithT(t).Expect(breaks(before, releasedAPI(t))).To(ConsistOf(ContainSubstring("Gone: removed")))
}
