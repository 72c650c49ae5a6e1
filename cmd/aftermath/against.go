package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/aftermath/aftermath/internal/checkout"
	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/reports"
)

// reportAt runs the gate on the app as it was at the --against commit. It is nil when the app did not
// exist then, so that every finding is new.
func (c *runCommand) reportAt(ctx context.Context, e *engine.Engine, dir string) (*reports.Report, error) {
	temporary, err := os.MkdirTemp("", "aftermath-against-")
	if err != nil {
		return nil, harnessFailure(err)
	}
	defer os.RemoveAll(temporary)
	old, err := checkout.Copy(ctx, dir, c.against, temporary)
	if err != nil {
		return nil, err
	}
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
	return gate.Run(ctx, e, app, c.gate)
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
