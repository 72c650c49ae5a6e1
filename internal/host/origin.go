package host

import (
	"context"
	"debug/buildinfo"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/host/sites"
)

// Sites returns what turns the program's frames into sites that start at the folder root.
func (p *Program) Sites(root string) *sites.Finder {
	if finder, ok := p.finders.Load(root); ok {
		return finder.(*sites.Finder)
	}
	layout := sites.Layout{
		Code: p.sourceDir, Temporary: p.host.root, Cache: cacheDir(),
		Inline: p.function.Code.Inline, Declared: p.function.Position,
	}
	p.runtime.describeFiles(&layout)
	if p.dir != p.sourceDir {
		layout.Staged = p.dir
	}
	finder, _ := p.finders.LoadOrStore(root, sites.NewFinder(root, layout))
	return finder.(*sites.Finder)
}

// cacheDir holds the packages that the host has installed.
func cacheDir() string {
	entry, _ := cachePath("") // without a cache, nothing is installed
	return filepath.Dir(entry)
}

// localModules gives the folder of each module of a Go binary that is on this machine outside Go's cache,
// by the name that -trimpath gave it.
func (h *Host) localModules(ctx context.Context, dir, binary string) (map[string]string, error) {
	listed, err := h.runTool(ctx, dir, nil, "go", "list", "-m", "-f={{.Path}} {{.Dir}}")
	if err != nil {
		return nil, err
	}
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	modules := map[string]string{}
	for line := range strings.SplitSeq(listed, "\n") {
		path, folder, _ := strings.Cut(line, " ")
		modules[path] = folder
	}
	for _, module := range info.Deps {
		if module.Replace == nil || module.Replace.Version != "(devel)" {
			continue
		}
		folder := module.Replace.Path
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(modules[info.Main.Path], folder)
		}
		modules[module.Path+"@"+module.Version] = folder
	}
	return modules, nil
}

// childrenFile is where the bootstraps write a line for each command that a handler starts.
func (p *Program) childrenFile() string { return filepath.Join(p.scratch, "children") }

// Children names the programs that the function's processes have started so far.
func (p *Program) Children() []string {
	commands, _ := os.ReadFile(p.childrenFile())
	var programs []string
	for command := range strings.Lines(string(commands)) {
		program := strings.TrimSpace(command)
		if !exists(program) {
			// The rest of a shell's command may hold secrets, as may the variables before it.
			words := slices.DeleteFunc(strings.Fields(program), func(word string) bool { return strings.Contains(word, "=") })
			program = append(words, "sh")[0]
		}
		programs = append(programs, filepath.Base(program))
	}
	slices.Sort(programs)
	return slices.Compact(programs)
}
