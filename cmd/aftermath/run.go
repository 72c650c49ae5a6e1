package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/ledger"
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
	addAnnotateFlag(cmd)
	flags := cmd.Flags()
	flags.Int64Var(&c.gate.Seed, "seed", 1, "seed of every random choice")
	flags.StringSliceVar(&c.gate.Scenarios, "scenario", nil, "run only these: "+strings.Join(gate.Scenarios(), ", "))
	flags.IntVar(&c.gate.Runs, "runs", gate.DefaultRuns, "number of seeded combinations")
	flags.DurationVar(&c.gate.Budget, "budget", 0, "try seeded combinations for this long, such as 2m")
	flags.StringVar(&c.shard, "shard", "", "run share `I/N` of the sweep and the search")
	flags.BoolVar(&c.gate.Strict, "strict", false, "fail on warnings too")
	flags.BoolVar(&c.engine.Cover, "cover", false, "list the handlers' lines that no run reached, and write coverage.lcov")
	flags.StringVar(&c.baseline, "baseline", "", "fail only on findings that this `report.json` lacks")
	flags.StringVar(&c.against, "against", "", "fail only on findings that this `GIT_REF` lacks")
	cmd.MarkFlagsMutuallyExclusive("baseline", "against")
	completeWith(cmd, "scenario", gate.Scenarios()...)
	return cmd
}

func (c *runCommand) run(cmd *cobra.Command, dir string) error {
	if err := prepareOut(c.out, c.baseline); err != nil {
		return err
	}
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

	progress := newProgressLine(cmd)
	c.engine.Progress, c.gate.Progress = progress.show, progress.count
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
	progress.end()
	if err != nil {
		return err
	}
	report.Dir = dir
	if baseline != nil {
		compare(cmd.Context(), report, baseline)
		report.Baseline.Name = cmp.Or(c.against, c.baseline)
	} else if c.against != "" {
		report.Notes = append(report.Notes, "The app did not exist at "+c.against+", so every finding is new.")
	}
	return deliver(cmd, report, c.out)
}

func compare(ctx context.Context, report, baseline *reports.Report) {
	for _, s := range baseline.Scenarios {
		if s.Verdict == ledger.Inconclusive {
			reason, _, _ := strings.Cut(s.Reason, "\n")
			report.Notes = append(report.Notes, fmt.Sprintf("A finding may be older than it seems, since the baseline's %s was inconclusive: %s", s.Name, reason))
			break
		}
	}
	// These may be in the baseline's words.
	report.Secrets = append(report.Secrets, baseline.Secrets...)
	report.Compare(baseline)
	if ctx.Err() != nil {
		// What an interruption left undone has not regressed.
		report.Baseline.Regressions = nil
		report.Conclude()
	}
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
	searches := len(c.gate.Scenarios) == 0 || slices.Contains(c.gate.Scenarios, "search")
	if !searches && (c.gate.Runs > 0 || c.gate.Budget > 0) {
		return errors.New("--runs and --budget bound the search, which --scenario leaves out")
	}
	for _, flag := range []string{"against", "baseline", "shard"} {
		// As when a CI variable is not set.
		if given := cmd.Flags().Lookup(flag); given.Changed && given.Value.String() == "" {
			return fmt.Errorf("--%s is empty", flag)
		}
	}
	return c.gate.Validate()
}
