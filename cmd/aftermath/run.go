package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/reports"
)

// runCommand holds the flags of `aftermath run`.
type runCommand struct {
	engine                        engine.Options
	gate                          gate.Options
	out, shard, baseline, against string
}

func newRunCommand() *cobra.Command {
	var c runCommand
	cmd := &cobra.Command{
		Use:   "run [DIR]",
		Short: "Run the gate: lint, clean runs, named scenarios, a fault at every call, then seeded combinations",
		Args:  cobra.MaximumNArgs(1),
		RunE:  func(cmd *cobra.Command, args []string) error { return c.run(cmd, appDir(args)) },
	}
	addEngineFlags(cmd, &c.engine)
	addOutFlag(cmd, &c.out)
	flags := cmd.Flags()
	flags.Int64Var(&c.gate.Seed, "seed", 1, "seed of every random choice")
	flags.StringSliceVar(&c.gate.Scenarios, "scenario", nil, "run only these: "+strings.Join(gate.Scenarios(), ", "))
	flags.IntVar(&c.gate.Runs, "runs", gate.DefaultRuns, "number of seeded combinations")
	flags.DurationVar(&c.gate.Budget, "budget", 0, "try seeded combinations for this long, such as 2m")
	flags.StringVar(&c.shard, "shard", "", "run share `I/N` of the sweep and the search")
	flags.BoolVar(&c.gate.Strict, "strict", false, "fail on warnings too")
	flags.StringVar(&c.baseline, "baseline", "", "fail only on findings that this `report.json` lacks")
	flags.StringVar(&c.against, "against", "", "fail only on findings that this `GIT_REF` lacks")
	cmd.MarkFlagsMutuallyExclusive("baseline", "against")
	completeWith(cmd, "scenario", gate.Scenarios()...)
	return cmd
}

func (c *runCommand) run(cmd *cobra.Command, dir string) error {
	if err := c.checkFlags(cmd); err != nil {
		return err
	}
	app, err := config.Load(dir)
	if err != nil {
		return err
	}
	var baseline *reports.Report
	if c.baseline != "" {
		if baseline, err = reports.Load(c.baseline); err != nil {
			return err
		}
	}
	// A folder that cannot be made is better found before the runs than after.
	if err := os.MkdirAll(c.out, 0o755); err != nil {
		return err
	}

	progress := newProgressLine(cmd)
	c.engine.Progress, c.gate.Progress = progress.show, progress.show
	var report *reports.Report
	err = withEngine(cmd, c.engine, func(e *engine.Engine) (err error) {
		if c.against != "" {
			if baseline, err = c.reportAt(cmd.Context(), e, dir); err != nil {
				return fmt.Errorf("--against %s: %w", c.against, err)
			}
		}
		report, err = gate.Run(cmd.Context(), e, app, c.gate)
		return err
	})
	progress.clear()
	if err != nil {
		return err
	}
	report.Dir = dir
	if baseline != nil {
		report.Compare(baseline)
	}
	return deliver(cmd, report, c.out)
}

func (c *runCommand) checkFlags(cmd *cobra.Command) error {
	switch {
	case !cmd.Flags().Changed("runs"):
		c.gate.Runs = 0
	case c.gate.Runs == 0:
		c.gate.Runs = gate.NoRuns
	case c.gate.Runs < 0:
		return fmt.Errorf("--runs %d: it cannot be negative", c.gate.Runs)
	}
	if c.shard != "" {
		index, total, _ := strings.Cut(c.shard, "/")
		c.gate.Shard, _ = strconv.Atoi(index)
		c.gate.Shards, _ = strconv.Atoi(total)
		if c.gate.Shard < 1 || c.gate.Shard > c.gate.Shards {
			return fmt.Errorf("--shard %s: give I/N with I from 1 to N, such as 2/4", c.shard)
		}
	}
	return c.gate.Validate()
}
