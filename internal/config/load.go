// Package config reads aftermath.yaml and the template beside it into a stack.App.
package config

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/readers"
	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// FileName is the config's name in an app's folder.
const FileName = "aftermath.yaml"

// SchemaURL is where editors find the JSON Schema of the config.
const SchemaURL = "https://raw.githubusercontent.com/aftermath/aftermath/main/schema/aftermath.schema.json"

// Error is bad input, with its file, line and cause.
type Error = yamlfile.Error

// The limits on a config, beside those that package yamlfile puts on any file.
const (
	maxWork  = 100
	maxSteps = 12
	maxRows  = 10_000
	// Every run stores every object again, some of them once for each item.
	maxObjects     = 1000
	maxObjectBytes = 4 << 20
)

// Load reads the config in a folder, and as much of its template as the work reaches.
func Load(dir string) (stack.App, error) {
	l, err := open(dir)
	if err != nil {
		return stack.App{}, err
	}
	if l.root == nil {
		return stack.App{}, &Error{File: filepath.Join(dir, FileName), Msg: "there is no such file: `aftermath init` writes one"}
	}
	return l.load(l.reached)
}

// Parse is Load for a config that is not saved yet, in a folder that has none.
func Parse(dir string, text []byte) (stack.App, error) {
	l, err := open(dir)
	if err != nil {
		return stack.App{}, err
	}
	if l.root, err = yamlfile.Parse(filepath.Join(dir, FileName), text); err != nil {
		return stack.App{}, err
	}
	if err := l.root.Decode(&l.file); err != nil {
		return stack.App{}, err
	}
	return l.load(l.reached)
}

// LoadStack reads the whole template in a folder, with the config applied if there is one.
func LoadStack(dir string) (stack.App, error) {
	l, err := open(dir)
	if err != nil {
		return stack.App{}, err
	}
	return l.load(func() (template.Part, error) { return l.template.Whole() })
}

type loader struct {
	dir string
	// root is nil when the folder has no config.
	root     *yamlfile.Node
	file     file
	template *template.Template
	// outline is every resource that the config may name.
	outline  stack.Stack
	external []stack.Table
	app      stack.App
	// samples are the places of the app's Samples.
	samples []keyPath
}

// Path returns the path of the folder's config, or "".
func Path(dir string) string {
	for _, name := range []string{FileName, "aftermath.yml"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

func open(dir string) (*loader, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, &Error{File: dir, Msg: "there is no such folder"}
	}
	absolute, _ := filepath.Abs(dir)
	l := &loader{dir: dir, app: stack.App{Name: filepath.Base(absolute), Dir: absolute}}
	path := Path(dir)
	if path == "" {
		return l, nil
	}
	var err error
	if l.root, err = yamlfile.Read(path); err != nil {
		return nil, err
	}
	return l, l.root.Decode(&l.file)
}

func (l *loader) load(choose func() (template.Part, error)) (stack.App, error) {
	takePart := func() error {
		part, err := choose()
		l.app.Stack, l.app.Edges = part.Stack, part.Edges
		l.app.Assumptions = append(part.Assumptions, l.app.Assumptions...)
		l.app.Stack.Tables = append(l.app.Stack.Tables, l.external...)
		l.app.OtherConsumers = slices.DeleteFunc(l.outline.Consumers(), func(id string) bool { return part.Stack.Function(id) != nil })
		l.app.Secrets = l.template.Secrets()
		return err
	}
	for _, step := range []func() error{
		l.readTemplate, l.readExternalTables, l.readWork, l.readQuarantine, takePart,
		l.readFunctions, l.readRows, l.readObjects, l.readTotals, l.readHorizon, l.readStubs, l.readEffects,
		l.readServices, l.readInvariants, l.readAccept,
	} {
		if err := step(); err != nil {
			return stack.App{}, err
		}
	}
	return l.app, nil
}

// keyPath is a path of keys and indexes in the config.
type keyPath []string

func at(key string, index int) keyPath { return keyPath{key, strconv.Itoa(index)} }

func (p keyPath) and(keys ...string) keyPath { return slices.Concat(p, keys) }

func (l *loader) errorAt(p keyPath, format string, args ...any) error {
	return l.root.ErrorAt(p, format, args...)
}

// local resolves a path in the config, which may have been written on Windows.
func (l *loader) local(path string) string {
	if path = strings.ReplaceAll(path, `\`, "/"); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.dir, path)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func (l *loader) readTemplate() (err error) {
	path := l.local(l.file.Template)
	if l.file.Template == "" {
		if path, err = readers.Find(l.dir); err != nil {
			return err
		}
	} else if _, err := os.Stat(path); err != nil {
		return l.errorAt(keyPath{"template"}, "the template %s does not exist", path)
	}

	values := map[string]string{}
	for name, list := range l.file.Parameters {
		var parts []string
		for _, part := range list {
			parts = append(parts, string(part))
		}
		values[name] = strings.Join(parts, ",")
	}
	options := readers.Options{Values: values, Workspace: l.file.Terraform.Workspace}
	for i, name := range l.file.Terraform.VarFiles {
		if _, err := os.Stat(l.local(name)); err != nil {
			return l.errorAt(keyPath{"terraform", "varFiles", strconv.Itoa(i)}, "the file %s does not exist", l.local(name))
		}
		options.VarFiles = append(options.VarFiles, l.local(name))
	}
	if l.template, err = readers.Read(path, options); err != nil {
		return err
	}
	if len(values) > 0 {
		known := l.template.Names()
		for _, name := range sortedKeys(values) {
			if !slices.Contains(known, name) {
				return l.errorAt(keyPath{"parameters", name}, "the template has no parameter, import or dynamic reference %q%s", name, yamlfile.Hint(name, known))
			}
		}
	}

	l.outline = l.template.Outline()
	for _, id := range sortedKeys(l.file.Functions) {
		if err := l.checkID(keyPath{"functions", id}, id, "function", append(ids(l.outline.Functions), everyFunction)); err != nil {
			return err
		}
	}
	for _, f := range l.outline.Functions {
		l.template.SetEnv(f.ID, texts(l.file.Functions[everyFunction].Env))
		l.template.SetEnv(f.ID, texts(l.file.Functions[f.ID].Env))
	}
	l.outline = l.template.Outline()
	return nil
}

// reached returns the part of the template that the config's work needs.
func (l *loader) reached() (template.Part, error) {
	roots := slices.Concat(l.app.Quarantine, sortedKeys(l.file.Tables))
	for i, w := range l.app.Samples() {
		part, err := l.template.Reach(w.To)
		if err != nil {
			return part, err
		}
		if len(part.Stack.Functions) == 0 {
			return part, l.errorAt(l.samples[i].and("to"), "work sent to %s reaches no function of the template%s", w.To,
				strings.Join(slices.Insert(part.Edges, 0, ""), "; "))
		}
		roots = append(roots, w.To)
	}
	return l.template.Reach(roots...)
}

func ids[T interface{ LogicalID() string }](resources []T) []string {
	var all []string
	for _, r := range resources {
		all = append(all, r.LogicalID())
	}
	return all
}

func (l *loader) checkID(p keyPath, id, noun string, known []string) error {
	switch {
	case slices.Contains(known, id):
		return nil
	case l.template.Absent(id):
		return l.errorAt(p, "%s is not deployed with these parameters, since its Condition is false: set them under `parameters`", id)
	case noun == "table" && yamlfile.Nearest(id, known) == "":
		return l.errorAt(p, "there is no table %q: declare one from outside the template under `externalTables`%s", id, yamlfile.Hint(id, known))
	}
	return l.errorAt(p, "there is no %s %q%s", noun, id, yamlfile.Hint(id, known))
}
