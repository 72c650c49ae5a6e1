// Package terraform reads a Terraform or OpenTofu root module from its sources. It runs no provider and fetches nothing.
//
// Values are evaluated only when a setting that we model needs them. What only a deployment knows is invented, and
// an error is a value too; both travel as marks, so that they count only where work reaches them. The resources
// are then restated in AWS's resource schema, as a template.Document.
package terraform

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"

	"github.com/aftermath/aftermath/internal/template"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// Options choose one deployment of a root module.
type Options struct {
	// VarFiles are read after those that Terraform loads by itself, and a later one wins.
	VarFiles  []string
	Workspace string
}

// The limits on a root module with all that it calls.
const (
	maxModules     = 5_000
	maxModuleDepth = 32
	maxInstances   = 10_000
	// These bound what loops, functions and references can make of a small file.
	maxSteps = 5_000_000
	maxDepth = 2_000
	maxText  = 1 << 20
)

// reader holds what all the modules of a deployment share.
type reader struct {
	dir     string
	options Options
	values  *template.Values
	// installed gives the folder of each module that `terraform init` or `terraform get` has fetched, by its key.
	installed map[string]string
	configs   map[string]*config
	// owners gives the provider that took each physical name.
	owners map[physical]string

	modules, instances, steps, depth int
	// fatal ends the reading: a limit was passed, or a file could not be parsed.
	fatal error
}

func newReader(dir string, options Options, values *template.Values) *reader {
	return &reader{dir: dir, options: options, values: values, configs: map[string]*config{}, owners: map[physical]string{}}
}

// Read reads the root module in a folder. Every error is a *yamlfile.Error.
func Read(dir string, options Options, values *template.Values) (template.Document, error) {
	r := newReader(dir, options, values)
	root, err := r.root()
	if err != nil {
		return template.Document{}, err
	}
	d, err := lower(root)
	d.File = filepath.Join(dir, "main.tf")
	return d, cmp.Or(r.fatal, err)
}

func errorAt(at hcl.Range, format string, args ...any) *yamlfile.Error {
	return &yamlfile.Error{File: at.Filename, Line: at.Start.Line, Msg: fmt.Sprintf(format, args...)}
}

// stop keeps the first reason to end the reading.
func (r *reader) stop(err error) { r.fatal = cmp.Or(r.fatal, err) }

// step counts work, and reports whether the reading goes on.
func (r *reader) step(at hcl.Range, n int) bool {
	if r.steps += n; r.steps > maxSteps && r.fatal == nil {
		r.stop(errorAt(at, "the configuration expands to more than the limit of %d values", maxSteps))
	}
	return r.fatal == nil
}

// local resolves a path as Terraform does, from the root module's folder.
func (r *reader) local(path string) string {
	if path = filepath.FromSlash(path); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(r.dir, path)
}
