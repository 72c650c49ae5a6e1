package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/aftermath/aftermath/internal/checkout"
	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

// reportAt runs the gate on the app as it was at the --against commit. It is nil when the app did not
// exist then, so that every finding is new.
func (c *runCommand) reportAt(ctx context.Context, e *engine.Engine, dir string) (*reports.Report, error) {
	temporary, err := e.TempDir()
	if err != nil {
		return nil, harnessFailure(err)
	}
	tree, err := checkout.Copy(ctx, dir, c.against, temporary)
	if err != nil {
		return nil, err
	}
	old := tree.Dir
	if _, err := os.Stat(old); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err := lendConfig(dir, old); err != nil {
		return nil, err
	}
	app, err := config.Load(old)
	if err != nil {
		return nil, fmt.Errorf("%w\nOnly committed files are there. If the app needs a build first, run the gate on that commit and pass its report to --baseline", err)
	}
	if err := refuseTodaysCode(app, tree); err != nil {
		return nil, err
	}
	return gate.Run(ctx, e, app, c.gate)
}

// refuseTodaysCode stops a baseline that would run the working tree's code, and so excuse every new bug.
func refuseTodaysCode(app stack.App, tree checkout.Tree) error {
	for _, f := range app.Stack.Functions {
		paths := append([]string{f.Code.Dir, f.Code.GoPackage}, f.Code.Command...)
		for _, layer := range f.Code.Layers {
			paths = append(paths, layer.Dir)
		}
		// An interpreter may well lie in the working tree, in a virtual environment.
		if len(f.Code.Command) > 1 {
			paths = slices.Delete(paths, 2, 3)
		}
		if i := slices.IndexFunc(paths, tree.LeadsBack); i >= 0 {
			return fmt.Errorf("the code of %s is at %s, which is today's and not that commit's: make the path or link relative, or use --baseline", f.ID, paths[i])
		}
	}
	return nil
}

// lendConfig gives today's config to a commit from before there was one.
func lendConfig(from, to string) error {
	if config.Path(to) != "" {
		return nil
	}
	text, err := os.ReadFile(config.Path(from))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(to, config.FileName), text, 0o644)
}
