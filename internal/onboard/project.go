package onboard

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/readers"
	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// The limits on what is read as evidence.
const (
	maxSourceBytes = 256 << 10
	maxSourceFiles = 2000
)

// project is the user's folder. The names of its files are paths from it, with forward slashes.
type project struct {
	dir   string
	files []string
	// moduleRoots are the folders outside a function's own in which its modules have been found.
	moduleRoots []string

	tokenized map[string]tokens
	templates map[string]reading
	literals  []literal
}

// reading is a template, or why it could not be read.
type reading struct {
	*template.Template
	// options choose the deployment, for the reason in why.
	options readers.Options
	why     string
	err     error
}

func openProject(dir string) *project {
	p := &project{dir: dir, tokenized: map[string]tokens{}, templates: map[string]reading{}}
	readers.Walk(dir, func(name string, entry fs.DirEntry) error {
		if entry.Name() == "cdk.out" || entry.IsDir() && isFile(p.local(name+"/pyvenv.cfg")) {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() {
			p.files = append(p.files, name)
		}
		return nil
	})
	return p
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func (p *project) local(name string) string {
	if name = strings.ReplaceAll(name, `\`, "/"); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.dir, name)
}

// name is the inverse of local.
func (p *project) name(local string) string {
	root, _ := filepath.Abs(p.dir)
	absolute, _ := filepath.Abs(local)
	name, _ := filepath.Rel(root, absolute)
	return filepath.ToSlash(name)
}

// read is "" for a file that is too large, or is not text.
func (p *project) read(name string) string {
	if info, err := os.Stat(p.local(name)); err != nil || info.Size() > maxSourceBytes {
		return ""
	}
	content, _ := os.ReadFile(p.local(name))
	content, _ = yamlfile.Text(name, content)
	return string(content)
}

func (p *project) tokens(name string) tokens {
	if _, done := p.tokenized[name]; !done {
		p.tokenized[name] = tokenize(name, p.read(name))
	}
	return p.tokenized[name]
}

func (p *project) matching(pattern *regexp.Regexp) []string {
	names := slices.DeleteFunc(slices.Clone(p.files), func(name string) bool { return !pattern.MatchString(name) })
	return names[:min(len(names), maxSourceFiles)]
}

func (p *project) template(name string) reading {
	if _, done := p.templates[name]; !done {
		options, why := readers.Production(p.local(name))
		t, err := readers.Read(p.local(name), options)
		p.templates[name] = reading{t, options, why, err}
	}
	return p.templates[name]
}

var testFile = regexp.MustCompile(`(?i)(^|/)(tests?|__tests__|specs?|e2e|fixtures?|__mocks__)/|(^|/)(test_|conftest)|[._](test|spec)\.\w+$`)

// stems returns the words of some names that tell one from another, without their plurals.
func stems(names ...string) []string {
	common := []string{"queue", "topic", "function", "event", "id", "app", "lambda", "handler", "my", "aw", "table", "name", "arn", "test"}
	var all []string
	for _, word := range config.Words(strings.Join(names, " ")) {
		if word = strings.TrimSuffix(word, "s"); !slices.Contains(common, word) {
			all = append(all, word)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func shared(a, b []string) (count int) {
	for _, word := range a {
		if slices.Contains(b, word) {
			count++
		}
	}
	return count
}

// best returns the one candidate with the highest score. A tie gives none, since a wrong guess misleads more than no guess.
func best[T any](candidates []T, score func(T) int) (winner T, found bool) {
	highest := 0
	for i, c := range candidates {
		if s := score(c); i == 0 || s > highest {
			winner, highest, found = c, s, true
		} else if s == highest {
			found = false
		}
	}
	return winner, found
}

func withoutExtension(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

func shortened(names []string) string {
	const listed = 10
	if len(names) > listed {
		names = append(slices.Clone(names[:listed]), "...")
	}
	return strings.Join(names, ", ")
}

func appendNew[T comparable](all []T, more ...T) []T {
	for _, one := range more {
		if !slices.Contains(all, one) {
			all = append(all, one)
		}
	}
	return all
}
