// Package sites finds the lines of the user's own source behind the frames of a running handler.
package sites

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// maxSites is how many frames a call keeps.
const maxSites = 8

// Layout says where the files that a program runs came from.
type Layout struct {
	// Code is the function's folder. Staged, if set, is a copy of it from which the program runs.
	Code, Staged string
	// Temporary holds unpacked and generated files, and Cache holds installed packages.
	Temporary, Cache string
	// Modules gives the folder of each Go module on this machine, by the name that starts its frames.
	Modules map[string]string
	// Inline is the code of a function that is written in its template, at Declared.
	Inline   string
	Declared stack.Position
}

// Finder turns the frames of one program into sites. It is safe for concurrent use.
type Finder struct {
	layout Layout
	root   string

	mu sync.Mutex
	// headers and positions hold the answers so far, which a run's calls then share.
	headers    map[string][]ledger.Site
	positions  map[position]ledger.Site
	sourceMaps map[string]*sourceMap
	records    map[string]map[string]bool
	texts      map[string][]string
	// sources lists the files under root, by name. It is nil until needed.
	sources map[string][]string
}

// position is a point in a file. Lines and columns count from 1, and a column of 0 is unknown.
type position struct {
	file         string
	line, column int
}

// NewFinder returns a Finder whose sites start at the folder root.
func NewFinder(root string, layout Layout) *Finder {
	root, _ = filepath.Abs(root)
	layout.Temporary = resolved(layout.Temporary)
	return &Finder{
		layout: layout, root: resolved(root),
		headers: map[string][]ledger.Site{}, positions: map[position]ledger.Site{},
		sourceMaps: map[string]*sourceMap{}, records: map[string]map[string]bool{}, texts: map[string][]string{},
	}
}

// OfCall returns the user's own frames among those that a bootstrap sent with a call: FILE:LINE:COLUMN,
// innermost first, with spaces between them. A file is percent-encoded, and left out if it repeats.
func (f *Finder) OfCall(frames string) []ledger.Site {
	f.mu.Lock()
	defer f.mu.Unlock()
	if sites, known := f.headers[frames]; known {
		return sites
	}
	var sites []ledger.Site
	var file string
	for frame := range strings.FieldsSeq(frames) {
		at := parsePosition(frame)
		if at.file != "" {
			file, _ = url.PathUnescape(at.file)
		}
		at.file = file
		if site, own := f.locate(at); own && len(sites) < maxSites && !slices.Contains(sites, site) {
			sites = append(sites, site)
		}
	}
	sites = slices.Clip(sites)
	f.headers[frames] = sites
	return sites
}

// At returns the site of a position in a file that the program ran, if that is the user's own.
func (f *Finder) At(file string, line, column int) (ledger.Site, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.locate(position{file, line, column})
}

func parsePosition(text string) (at position) {
	at.file, at.column = cutNumber(text)
	at.file, at.line = cutNumber(at.file)
	return at
}

func cutNumber(text string) (before string, number int) {
	colon := strings.LastIndexByte(text, ':')
	number, _ = strconv.Atoi(text[colon+1:])
	return text[:max(colon, 0)], number
}

func (f *Finder) locate(at position) (ledger.Site, bool) {
	site, known := f.positions[at]
	if !known {
		if source, own := f.source(at); own {
			file, _ := filepath.Rel(f.root, source.file)
			site = ledger.Site{File: filepath.ToSlash(file), Line: source.line}
		}
		f.positions[at] = site
	}
	return site, site.Line > 0
}

// source follows a position back through source maps and copies, to a file that the user would edit.
func (f *Finder) source(at position) (position, bool) {
	if strings.HasSuffix(at.file, ".go") {
		at.file = f.inModule(at.file)
		if !slices.ContainsFunc(slices.Collect(maps.Values(f.layout.Modules)), func(dir string) bool { return within(dir, at.file) }) {
			return at, false
		}
	}
	at.file = fromURL(at.file)
	if !filepath.IsAbs(at.file) {
		return at, false
	}
	at = f.unmap(at)
	if at.line <= 0 || f.isLibrary(at.file) {
		return at, false
	}
	return f.original(at)
}

func fromURL(file string) string {
	if parsed, err := url.Parse(file); err == nil && parsed.Scheme == "file" {
		return parsed.Path
	}
	return file
}

// inModule places a file that was built with -trimpath. A module in Go's cache has a version in its name.
func (f *Finder) inModule(file string) string {
	for name := filepath.Dir(file); name != "." && name != "/"; name = filepath.Dir(name) {
		if dir, local := f.layout.Modules[name]; local {
			return filepath.Join(dir, file[len(name):])
		}
		if strings.Contains(filepath.Base(name), "@") {
			break
		}
	}
	return file
}

func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return real
	}
	return path
}

func within(dir, file string) bool {
	return dir != "" && strings.HasPrefix(file, dir+string(filepath.Separator))
}
