package serverless

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

func (r *resolver) inFile(at *node, name, address string) (value, miss) {
	file, m := r.local(name), miss{open: strings.TrimSuffix("file("+name+"):"+address, ":")}
	switch {
	case isScript(file) || !exists(file) && r.isIgnored(name):
		// A script is not executed, and a file that is kept out of the repository is on the machine that deploys.
		return r.given(at, m.open), m
	case !exists(file):
		return r.given(at, m.open), miss{why: fmt.Sprintf("the file %s does not exist: make it, or give %s under `parameters`", file, m.open)}
	}
	if _, read := r.files[file]; !read {
		r.files[file] = r.readFile(at, file)
	}
	if address == "" {
		return r.resolveRoot(r.files[file]), miss{why: fmt.Sprintf("the file %s is empty", file)}
	}
	root, keys := r.resolveRoot(r.files[file]), strings.Split(address, ".")
	if v := root.get(keys...); v.isSet() {
		return v, miss{}
	}
	return value{r: r, at: at}, miss{why: fmt.Sprintf("%s has no %s%s", file, address, hintAlong(root, keys))}
}

func (r *resolver) resolveRoot(file value) value {
	if file.err != nil {
		return file
	}
	return r.resolve(file.node, file.node)
}

func (r *resolver) readFile(at *node, file string) value {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return r.failure(at, "%s is not a plain file", file)
	}
	var root *node
	data, err := yamlfile.ReadBytes(file)
	switch {
	case err != nil:
	case slices.Contains([]string{".yml", ".yaml", ".json", ".tfstate"}, filepath.Ext(file)):
		root, err = yamlfile.Parse(file, data)
	default:
		data, err = yamlfile.Text(file, data)
		root = text(&node{File: file, Line: 1}, string(data))
	}
	if bad, ok := errors.AsType[*yamlfile.Error](err); ok {
		return value{r: r, at: at, doubts: doubts{err: bad}}
	}
	r.step(at, len(data)/16)
	return value{r: r, node: template.LongForm(root), at: root}
}

// isIgnored reports whether a .gitignore in the service's folder or above it names a file.
func (r *resolver) isIgnored(name string) bool {
	name = path.Clean(filepath.ToSlash(name))
	dir, _ := filepath.Abs(r.dir)
	for {
		ignored, _ := os.ReadFile(filepath.Join(dir, ".gitignore"))
		for line := range strings.Lines(string(ignored)) {
			pattern := strings.Trim(strings.TrimPrefix(strings.TrimSpace(line), "**"), "/")
			for _, candidate := range []string{name, path.Base(name), path.Dir(name)} {
				if matched, _ := path.Match(pattern, candidate); matched && candidate != "." {
					return true
				}
			}
		}
		if exists(filepath.Join(dir, ".git")) || filepath.Dir(dir) == dir {
			return false
		}
		dir = filepath.Dir(dir)
	}
}
