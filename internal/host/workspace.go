package host

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

// workspace is a monorepo of npm, Yarn or pnpm. Outside one it is empty.
type workspace struct {
	// members holds each package's folder, by its name.
	members map[string]string
	// catalogs holds pnpm's shared versions, by catalog and package.
	catalogs map[string]map[string]string
}

func findWorkspace(from string) (workspace, error) {
	for _, root := range ancestors(from) {
		var pnpm struct {
			Packages []string
			Catalog  map[string]string
			Catalogs map[string]map[string]string
		}
		path := filepath.Join(root, "pnpm-workspace.yaml")
		content, _ := os.ReadFile(path)
		if err := yaml.Unmarshal(content, &pnpm); err != nil {
			return workspace{}, fmt.Errorf("%s: %w", path, err)
		}
		var manifest struct{ Workspaces json.RawMessage }
		if err := readJSON(filepath.Join(root, "package.json"), &manifest); err != nil {
			return workspace{}, err
		}
		if content == nil && manifest.Workspaces == nil {
			continue
		}
		// npm has a list of globs, and Yarn may have an object around it.
		var listed struct{ Packages []string }
		if json.Unmarshal(manifest.Workspaces, &listed.Packages) != nil {
			_ = json.Unmarshal(manifest.Workspaces, &listed)
		}
		w := workspace{membersOf(root, append(pnpm.Packages, listed.Packages...)), map[string]map[string]string{"default": pnpm.Catalog}}
		for name, catalog := range pnpm.Catalogs {
			w.catalogs[name] = catalog
		}
		return w, nil
	}
	return workspace{}, nil
}

func membersOf(root string, globs []string) map[string]string {
	members := map[string]string{}
	for _, glob := range globs {
		_ = doublestar.GlobWalk(os.DirFS(root), path.Join(glob, "package.json"), func(found string, _ fs.DirEntry) error {
			var manifest struct{ Name string }
			file := filepath.Join(root, found)
			if !strings.Contains("/"+found, "/node_modules/") && readJSON(file, &manifest) == nil {
				members[manifest.Name] = filepath.Dir(file)
			}
			return nil
		}, doublestar.WithNoFollow())
	}
	return members
}

// resolve turns a member into its folder, which also keeps a stranger's package of that name from being
// installed, and a catalog's entry into its version.
func (w workspace) resolve(name string, p declaredPackage) declaredPackage {
	if folder, isMember := w.members[name]; isMember {
		return declaredPackage{version: "file:.", dir: folder, deployed: p.deployed}
	}
	if catalog, ok := strings.CutPrefix(p.version, "catalog:"); ok {
		p.version = cmp.Or(w.catalogs[cmp.Or(catalog, "default")][name], p.version)
	}
	return p
}
