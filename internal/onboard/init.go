// Package onboard writes an app's first config. It gathers evidence from the project, proposes a sample for each
// consumer, runs it, reads what the handlers lacked, and proposes again.
package onboard

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/engine"
)

// Options say how to write a config.
type Options struct {
	// Template is a path from the app's folder. It may be left empty.
	Template string
	// Engine runs the handlers, and must watch them. With none, nothing is run.
	Engine *engine.Engine
	// Budget is how long it goes on to further consumers, once one is ready. A search from one sample gets a third of it.
	// With 0 there is no limit in time.
	Budget time.Duration
	// Progress hears what is being tried. It may be nil.
	Progress func(string)
}

// Result is what Init wrote.
type Result struct {
	Path string
	// Guesses are sentences on what the config rests on.
	Guesses []string
	// Ready lists the consumers whose clean run has an effect, and gives a verdict.
	Ready []string
	// Obstacles say what keeps each of the other consumers from one, and what to do.
	Obstacles []string
}

// maxTemplates bounds how many are run in search of one whose handlers do.
const maxTemplates = 3

// Init writes a first config, which `aftermath run` accepts. It never replaces one.
func Init(ctx context.Context, dir string, o Options) (Result, error) {
	if path := config.Path(dir); path != "" {
		return Result{}, &config.Error{File: path, Msg: "this file already exists: edit it, or remove it to start again"}
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Result{}, &config.Error{File: dir, Msg: "there is no such folder"}
	}
	p := openProject(dir)
	templates, err := p.chooseTemplates(o.Template)
	if err != nil {
		return Result{}, err
	}
	var chosen draft
	for i, name := range templates[:min(len(templates), maxTemplates)] {
		d := p.draftFor(ctx, name, templates, o)
		if i == 0 || len(d.Ready) > 0 || chosen.err != nil && d.err == nil {
			chosen = d
		}
		if chosen.err == nil && (len(chosen.Ready) > 0 || o.Engine == nil) {
			break
		}
	}
	if err := errors.Join(ctx.Err(), chosen.err); err != nil {
		return Result{}, err
	}
	chosen.Path = filepath.Join(dir, config.FileName)
	f, err := os.OpenFile(chosen.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return Result{}, err
	}
	_, err = f.WriteString(chosen.text)
	return chosen.Result, errors.Join(err, f.Close())
}
