package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/internal/redact"
	"github.com/aftermath/aftermath/ledger"
)

// reproCommand holds the flags of `aftermath repro`.
type reproCommand struct {
	engine      engine.Options
	out         string
	logs, debug bool
}

func newReproCommand() *cobra.Command {
	var c reproCommand
	cmd := &cobra.Command{
		Use:   "repro TOKEN [DIR]",
		Short: "Run one finding's smallest schedule, and tell its story",
		Args:  cobra.RangeArgs(1, 2),
		RunE:  func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0], appDir(args[1:])) },
	}
	addEngineFlags(cmd, &c.engine)
	flags := cmd.Flags()
	flags.StringVar(&c.out, "out", "", "folder for the reports (default: none are written)")
	flags.BoolVar(&c.logs, "logs", false, "first print all that the handlers print, invocation by invocation")
	flags.BoolVar(&c.debug, "debug", false, "have each handler process wait for a debugger: Node's inspector, debugpy or Delve")
	cmd.MarkFlagsMutuallyExclusive("debug", "real-time")
	return cmd
}

func (c *reproCommand) run(cmd *cobra.Command, text, dir string) error {
	if c.out != "" {
		if err := prepareOut(c.out); err != nil {
			return err
		}
	}
	token, err := gate.ParseToken(text)
	if err != nil {
		return err
	}
	app, err := config.Load(dir)
	if err != nil {
		return err
	}
	progress := newProgressLine(cmd)
	defer progress.end()
	c.engine.Day, c.engine.Progress = token.Day, progress.show
	c.engine.RealTime = c.engine.RealTime || token.RealTime
	if c.debug {
		c.engine.Debug = progress.say
	}
	return withEngine(cmd, c.engine, func(e *engine.Engine) error {
		report := gate.Reproduce(cmd.Context(), e, app, token)
		report.Dir = dir
		progress.end()
		if journal := report.Journals[token.Scenario]; c.logs && journal != nil {
			printLogs(cmd.OutOrStdout(), journal, report.Secrets)
		}
		return deliver(cmd, report, c.out)
	})
}

func printLogs(w io.Writer, j *ledger.Journal, secrets []string) {
	var text strings.Builder
	for _, inv := range j.Invocations {
		var items []string
		for _, attempt := range inv.Attempts {
			items = append(items, attempt.Items...)
		}
		fmt.Fprintf(&text, "%s  %s, request %.8s, with %s: %s\n",
			draw.Span(inv.Start.Sub(j.Start).Seconds()), inv.Function, inv.RequestID, strings.Join(items, ", "), inv.Ending)
		lines := inv.FullLogs
		if lines == nil {
			lines = inv.Logs
		}
		for _, line := range lines {
			text.WriteString("  │ " + line + "\n")
		}
	}
	// A secret may span lines, so all are redacted together.
	for line := range strings.SplitSeq(redact.Text(text.String(), secrets...), "\n") {
		fmt.Fprintln(w, draw.Plain(line))
	}
}
