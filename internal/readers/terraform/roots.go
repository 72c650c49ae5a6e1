package terraform

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Roots returns those of some module folders that no other of them calls.
func Roots(dirs []string) []string {
	called := map[string]bool{}
	for _, dir := range dirs {
		c, err := loadConfig(dir)
		if err != nil {
			continue
		}
		for _, name := range c.named("module") {
			if source := spelt(c.blocks["module."+name].Body, "source"); isLocalSource(source) {
				called[filepath.Join(dir, source)] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return called[filepath.Clean(dir)] })
}

// VarFiles returns the files of variables in a root module's folder, or one folder below it, that Terraform
// does not load by itself.
func VarFiles(dir string) []string {
	var found []string
	for _, pattern := range []string{"*.tfvars", "*.tfvars.json", "*/*.tfvars", "*/*.tfvars.json"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range names {
			inModule := strings.Contains(name, "/") && IsModule(filepath.Join(dir, filepath.Dir(name)))
			if !inModule && (strings.Contains(name, "/") || !isAutomatic(name)) {
				found = append(found, name)
			}
		}
	}
	return found
}

var (
	workspaceUse = regexp.MustCompile(`\bterraform\.workspace\b`)
	quotedOrKey  = regexp.MustCompile(`(?m)"(\w+)"|^\s*(\w+)\s*=\s*\{`)
)

// Workspaces returns the words in a root module that may name its workspaces, if it depends on the workspace at all.
func Workspaces(dir string) []string {
	var text []byte
	names, _ := fs.Glob(os.DirFS(dir), "*.tfvars*")
	for _, name := range append(sourceFiles(os.DirFS(dir)), slices.DeleteFunc(names, func(name string) bool { return !isAutomatic(name) })...) {
		data, _ := readText(filepath.Join(dir, name))
		text = append(text, data...)
	}
	if !workspaceUse.Match(text) {
		return nil
	}
	var words []string
	for _, m := range quotedOrKey.FindAllSubmatch(text, -1) {
		words = append(words, string(m[1])+string(m[2]))
	}
	return words
}

// IsSource reports whether a file is one of a module's, going by its name.
func IsSource(path string) bool {
	stem := strings.TrimSuffix(filepath.Base(path), ".json")
	return !strings.HasPrefix(stem, ".") && (strings.HasSuffix(stem, ".tf") || strings.HasSuffix(stem, ".tofu"))
}
