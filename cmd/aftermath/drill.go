package main

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/drill"
	"github.com/aftermath/aftermath/internal/drill/builtin"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/live"
	"github.com/aftermath/aftermath/internal/yamlfile"
)

// drillCommand holds the flags of `aftermath drill`.
type drillCommand struct {
	engine                   engine.Options
	stage                    stageFlags
	out                      string
	list, source, plan, live bool
}

func newDrillCommand() *cobra.Command {
	var c drillCommand
	cmd := &cobra.Command{
		Use:   "drill FILE|NAME",
		Short: "Run a game-day exercise on a local copy of a stack",
		Long: `Run a game-day exercise on a local copy of a stack. No deployed account is touched.
NAME is a drill that ships in the binary.

Exit codes: 0 the incident closed, 1 the drill failed, 2 bad usage or input, 3 inconclusive.`,
		Example:           "  aftermath drill --list\n  aftermath drill zero-concurrency\n  aftermath drill zero-concurrency --live\n  aftermath drill outage.yaml --plan",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(builtin.Names(), cobra.ShellCompDirectiveDefault),
		RunE:              c.run,
	}
	addBackendFlag(cmd, &c.engine.Backend)
	addOutFlag(cmd, &c.out)
	c.stage.add(cmd, 10)
	flags := cmd.Flags()
	flags.BoolVar(&c.list, "list", false, "list the built-in drills")
	flags.BoolVar(&c.source, "source", false, "print a built-in drill's file, to change and run")
	flags.BoolVar(&c.plan, "plan", false, "show where work will land under each step, and run nothing")
	flags.BoolVar(&c.live, "live", false, "leave containment and recovery to people with the aws CLI")
	flags.BoolVar(&c.stage.Paused, "paused", false, "start a live drill with its clock stopped")
	cmd.MarkFlagsMutuallyExclusive("list", "source", "plan", "live")
	cmd.AddCommand(&cobra.Command{Use: builtin.HandlerArgs[1], Hidden: true, Run: func(*cobra.Command, []string) { builtin.Handle() }})
	return cmd
}

func (c *drillCommand) run(cmd *cobra.Command, args []string) error {
	for _, flag := range []string{"speed", "port", "paused"} {
		if cmd.Flags().Changed(flag) && !c.live {
			return fmt.Errorf("--%s needs --live: an unattended drill runs as fast as it can, on no port", flag)
		}
	}
	if c.list != (len(args) == 0) {
		return errors.New("give a drill's file or name, or --list by itself")
	}
	out := cmd.OutOrStdout()
	if c.list {
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		for _, d := range drill.Builtins() {
			fmt.Fprintf(table, "%s\t%s\n", d.Name, d.Summary)
		}
		return harnessFailure(table.Flush())
	}
	if c.source {
		source, ok := builtin.Source(args[0])
		if !ok {
			return fmt.Errorf("there is no built-in drill %q%s", args[0], yamlfile.Hint(args[0], builtin.Names()))
		}
		_, err := out.Write(source)
		return harnessFailure(err)
	}
	d, err := drill.Load(args[0])
	if err != nil {
		return err
	}
	if c.plan {
		return harnessFailure(d.WritePlan(out))
	}
	// A folder that cannot be written is better found before the drill than after.
	if err := checkOut(c.out); err != nil {
		return err
	}
	if c.live {
		return c.playLive(cmd, d)
	}
	return c.playUnattended(cmd, d)
}

func (c *drillCommand) playUnattended(cmd *cobra.Command, d *drill.Drill) error {
	if err := incident.Remove(c.out); err != nil {
		return err
	}
	progress := newProgressLine(cmd)
	c.engine.Progress = progress.show
	return withEngine(cmd, c.engine, func(e *engine.Engine) error {
		report, err := drill.Run(cmd.Context(), e, d)
		progress.end()
		if err != nil {
			return harnessFailure(err)
		}
		return c.deliver(cmd, report)
	})
}

func (c *drillCommand) playLive(cmd *cobra.Command, d *drill.Drill) error {
	listener, err := c.stage.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	if c.stage.ReportFile, err = filepath.Abs(filepath.Join(c.out, incident.Page)); err != nil {
		return err
	}
	c.engine.Day, c.engine.Progress = live.Today(), func(text string) { cmd.PrintErrln(draw.Plain(text)) }
	return withEngine(cmd, c.engine, func(e *engine.Engine) error {
		game, err := drill.Start(cmd.Context(), e, d, drill.Options{Live: true, Start: time.Now()})
		if err != nil {
			return harnessFailure(err)
		}
		stage := live.NewGame(game, c.stage.Options)
		defer stage.Close()
		// The last game day cannot be played again, so its report stays until this one has really begun.
		if err := incident.Remove(c.out); err != nil {
			return err
		}
		c.announce(cmd, d, listener)
		var verdict error
		err = stage.Serve(cmd.Context(), listener, func() { verdict = c.deliver(cmd, game.Report()) })
		return errors.Join(verdict, harnessFailure(err))
	})
}

func (c *drillCommand) announce(cmd *cobra.Command, d *drill.Drill, listener net.Listener) {
	endpoint, pace := "http://"+listener.Addr().String(), fmt.Sprintf("running at speed %g", c.stage.Speed)
	if c.stage.Paused {
		pace = "paused"
	}
	fmt.Fprintf(cmd.OutOrStdout(), `%s is live on a local copy of the stack, and %s. Ctrl-C rolls it back.
Facilitator: open %s
Players: run this, with your own name as the key, and then use the aws CLI
  %s

`, draw.Plain(d.Name), pace, endpoint, live.Environment(endpoint, "your-name"))
}

func (c *drillCommand) deliver(cmd *cobra.Command, r *incident.Report) error {
	out := cmd.OutOrStdout()
	saveErr := incident.Save(c.out, r)
	if err := errors.Join(saveErr, incident.WriteText(out, r)); err != nil {
		return harnessFailure(err)
	}
	fmt.Fprintln(out, "Incident report:", draw.Plain(filepath.Join(c.out, incident.Page)))
	return exitFor(r.Verdict)
}
