package host

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

// workspace is a monorepo of npm, Yarn or pnpm. Outside one it is empty.
type workspace struct {
	root string
	// members holds each package's folder, by its name.
	members map[string]string
}

func findWorkspace(from string) (workspace, error) {
	for _, root := range ancestors(from) {
		var pnpm struct{ Packages []string }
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
		return workspace{root, membersOf(root, append(pnpm.Packages, listed.Packages...))}, nil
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
				members[cmp.Or(manifest.Name, file)] = filepath.Dir(file)
			}
			return nil
		}, doublestar.WithNoFollow())
	}
	return members
}

func (w workspace) holds(dir string) bool {
	return dir == w.root || slices.Contains(slices.Collect(maps.Values(w.members)), dir)
}
