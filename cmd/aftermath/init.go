package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/onboard"
)

func newInitCommand() *cobra.Command {
	var options onboard.Options
	var noRun bool
	command := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a first aftermath.yaml, running the handlers to learn what they need",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var result onboard.Result
			write := func(e *engine.Engine) (err error) {
				options.Engine = e
				result, err = onboard.Init(cmd.Context(), appDir(args), options)
				return err
			}
			var err error
			if noRun {
				err = write(nil)
			} else {
				cmd.PrintErrln("Installing dependencies and running your handlers on this machine, with no call to AWS (--no-run skips this).")
				progress := newProgressLine(cmd)
				options.Progress = progress.count
				err = withEngine(cmd, engine.Options{Backend: backend.Embedded, Watch: true, Progress: progress.show}, write)
				progress.end()
			}
			if err == nil {
				printInit(cmd.OutOrStdout(), result)
			}
			return err
		},
	}
	command.Flags().StringVar(&options.Template, "template", "", "the template file or folder, as a path from DIR")
	command.Flags().DurationVar(&options.Budget, "budget", 3*time.Minute, "once a consumer is ready, start on no other after this long; 0 tries all")
	command.Flags().BoolVar(&noRun, "no-run", false, "only read the project: install nothing, and run no handler")
	return command
}

func printInit(out io.Writer, result onboard.Result) {
	section := func(heading string, entries ...string) {
		if len(entries) > 0 {
			fmt.Fprintf(out, "\n%s\n", heading)
		}
		for _, entry := range entries {
			indent := "  "
			for line := range strings.SplitSeq(entry, "\n") {
				fmt.Fprintln(out, indent+draw.Plain(line))
				indent = "    "
			}
		}
	}
	section("What the config rests on", result.Guesses...)
	section("No clean run yet", result.Obstacles...)
	section("Ready for the gate", result.Ready...)
	next := "Check each sample and work id"
	if len(result.Ready) == 0 && len(result.Obstacles) > 0 {
		next = "No consumer is ready yet. Settle one of the above"
	}
	fmt.Fprintf(out, "\nWrote %s. %s, and then: aftermath run\n", draw.Plain(result.Path), next)
}
