// Package serverless reads a Serverless Framework service, of version 3 or 4, from its sources or its packaged output.
// It makes the resources that the framework would, under the same logical ids, as a template.Document. It runs no
// plugin and asks AWS nothing. Only a service that is written as a script is executed.
package serverless

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

type node = yamlfile.Node

// Short names, since making a resource takes many of these.
var (
	text   = yamlfile.NewText
	list   = yamlfile.NewList
	object = yamlfile.NewMap
	with   = yamlfile.With
)

// FileNames are those of a service's file, in the order in which the framework looks for them.
var FileNames = []string{
	"serverless.yml", "serverless.yaml", "serverless.json", "serverless.js", "serverless.ts", "serverless.cjs", "serverless.mjs", "serverless.mts",
}

func isScript(path string) bool {
	return slices.Contains([]string{".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"}, filepath.Ext(path))
}

// IsService reports whether a file describes a service. It executes nothing.
func IsService(path string) bool {
	if isScript(path) {
		return strings.HasPrefix(filepath.Base(path), "serverless.")
	}
	if !slices.Contains([]string{".yml", ".yaml", ".json"}, filepath.Ext(path)) {
		return false
	}
	root, err := yamlfile.Read(path)
	if err != nil {
		return slices.Contains(FileNames, filepath.Base(path))
	}
	named := slices.Contains(FileNames, filepath.Base(path)) && root.Get("Resources") == nil
	return named || root.Get("service") != nil && root.Get("provider") != nil
}

// Read reads the service in a file. Every error is a *yamlfile.Error.
func Read(path string, values *template.Values) (template.Document, error) {
	r := &resolver{dir: filepath.Dir(path), values: values}
	r.resolved, r.files, r.env = map[*node]*value{}, map[string]value{}, map[string]*node{}
	root, err := r.load(path)
	if err != nil {
		return template.Document{}, err
	}
	if !root.Is(yamlfile.Map) {
		return template.Document{}, root.Errorf("a service must be a map with service, provider and functions, not %s", root.Describe())
	}
	r.root = value{r: r, node: template.LongForm(root), at: &node{File: path, Line: 1}}
	r.readEnvFiles()
	d := compile(r)
	d.File, d.Assumptions = path, append(d.Assumptions, r.assumptions...)
	return d, r.fatal
}

func (r *resolver) load(path string) (*node, error) {
	if isScript(path) {
		return r.evaluateScript(path)
	}
	return yamlfile.Read(path)
}

// stop keeps the first reason to end the reading.
func (r *resolver) stop(err error) { r.fatal = cmp.Or(r.fatal, err) }

func (r *resolver) local(path string) string {
	if path = filepath.FromSlash(strings.ReplaceAll(path, `\`, "/")); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// fileByStage matches a file whose name holds the stage, with what comes before and after it.
var fileByStage = regexp.MustCompile(`\$\{file\(([^$()]*)\$\{[^()]*(?i:stage)[^()]*\}([^$()]*)\)`)

// Stages returns the words in a service's file, and in the names of the files near it, that may be its stages.
func Stages(path string) []string {
	var words []string
	var collect func(*node)
	collect = func(n *node) {
		for _, f := range n.Entries() {
			words = append(words, f.Key)
			collect(f.Value)
		}
	}
	root, _ := yamlfile.Read(path)
	for _, section := range []string{"params", "stages", "custom"} {
		collect(root.Get(section))
	}
	source, _ := yamlfile.ReadBytes(path)
	for _, m := range fileByStage.FindAllStringSubmatch(string(source), -1) {
		pattern := filepath.Join(filepath.Dir(path), m[1]+"*"+m[2])
		before, after, _ := strings.Cut(pattern, "*")
		matches, _ := filepath.Glob(pattern)
		for _, match := range matches {
			words = append(words, strings.TrimSuffix(strings.TrimPrefix(match, before), after))
		}
	}
	return words
}
