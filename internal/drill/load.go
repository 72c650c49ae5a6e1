// Package drill runs game-day exercises: it reads a drill file, plays its traffic, faults and steps
// on a run, and closes the incident by reconciliation.
package drill

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/drill/builtin"
	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/internal/yamlfile"
	"github.com/aftermath/aftermath/stack"
)

// The limits on one drill.
const (
	maxItems    = 20_000
	maxLength   = 24 * time.Hour
	maxParallel = 200
	// maxEntries is for each list of traffic, faults or steps.
	maxEntries = 200
)

const (
	defaultParallel = 20
	defaultWindow   = 15 * time.Minute
	defaultGrace    = time.Hour
	builtinPrefix   = "builtin:"
)

// Drill is a drill file that has been checked against its app. It does not change.
type Drill struct {
	file
	app     stack.App
	secrets []string
	// arrivals and injections are in time order, and steps in the order in which they are taken.
	arrivals   []arrival
	injections []injection
	steps      []runbookStep
}

// Load reads the drill at a path or, where there is no such file, the built-in drill of that name.
// Bad input is a *yamlfile.Error.
func Load(pathOrName string) (*Drill, error) {
	info, err := os.Stat(pathOrName)
	if source, ok := builtin.Source(pathOrName); ok && (err != nil || info.IsDir()) {
		return Parse(pathOrName, source)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &yamlfile.Error{File: pathOrName, Msg: "there is no such file or built-in drill" + yamlfile.Hint(pathOrName, builtin.Names())}
	}
	root, err := yamlfile.Read(pathOrName)
	if err != nil {
		return nil, err
	}
	return decode(pathOrName, root, loadApp)
}

// Parse is Load for a file's content.
func Parse(path string, content []byte) (*Drill, error) {
	root, err := yamlfile.Parse(path, content)
	if err != nil {
		return nil, err
	}
	return decode(path, root, loadApp)
}

// Listing is a built-in drill's name and summary.
type Listing struct{ Name, Summary string }

// Builtins lists the drills that ship in the binary.
func Builtins() []Listing {
	var all []Listing
	for _, name := range builtin.Names() {
		source, _ := builtin.Source(name)
		root, _ := yamlfile.Parse(name, source) // A test loads each one.
		all = append(all, Listing{name, root.Get("summary").Scalar()})
	}
	return all
}

func decode(path string, root *yamlfile.Node, load func(path string, at keyPath, ref string) (stack.App, error)) (*Drill, error) {
	top := keyPath{root: root}
	// The version is read first, because a later format may have other keys.
	if version, ok := root.Get("version").Int(); ok && version != Version {
		return nil, top.at("version").errorf("this release of Aftermath reads version %d of the drill format, not %d", Version, version)
	}
	d := &Drill{}
	if err := root.Decode(&d.file); err != nil {
		return nil, err
	}
	d.Name = cmp.Or(d.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	d.Hypothesis = strings.Join(strings.Fields(d.Hypothesis), " ")

	var err error
	if d.app, err = load(path, top.at("app"), d.App); err != nil {
		return nil, err
	}
	d.secrets = gate.Lint(d.app).Secrets
	for _, check := range []func(keyPath) error{d.checkSizes, d.readTraffic, d.readFaults, d.readSteps, d.checkLimits, d.checkCriteria} {
		if err := check(top); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// loadApp reads the whole template, since a recovery may use a resource that no work reaches yet.
func loadApp(path string, at keyPath, ref string) (stack.App, error) {
	if name, ok := strings.CutPrefix(ref, builtinPrefix); ok {
		if !slices.Contains(builtin.Names(), name) {
			return stack.App{}, at.errorf("there is no built-in app %q%s", name, yamlfile.Hint(name, builtin.Names()))
		}
		return builtin.App(name)
	}
	dir := strings.ReplaceAll(ref, `\`, "/")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(filepath.Dir(path), dir)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return stack.App{}, at.errorf("app must be the folder that holds %s, and %s is not a folder", config.FileName, dir)
	}
	app, err := config.LoadStack(dir)
	if err == nil && len(app.Work) == 0 {
		err = at.errorf("%s has no %s to take the traffic's samples from: `aftermath init` writes one", dir, config.FileName)
	}
	return app, err
}

// keyPath is a path of keys and indexes in a file.
type keyPath struct {
	root *yamlfile.Node
	path []string
}

func (p keyPath) at(keys ...string) keyPath { return keyPath{p.root, slices.Concat(p.path, keys)} }

func (p keyPath) entry(key string, index int) keyPath {
	if !p.at(key).node().Is(yamlfile.List) {
		return p.at(key) // One value stands for a list of one.
	}
	return p.at(key, strconv.Itoa(index))
}

func (p keyPath) node() *yamlfile.Node { return p.root.Get(p.path...) }

func (p keyPath) has(key string) bool { return !p.at(key).node().Is(yamlfile.Null) }

func (p keyPath) errorf(format string, args ...any) error {
	return p.root.ErrorAt(p.path, format, args...)
}
