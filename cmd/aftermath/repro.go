package main

import (
	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/gate"
)

func newReproCommand() *cobra.Command {
	var options engine.Options
	var out string
	cmd := &cobra.Command{
		Use:   "repro TOKEN [DIR]",
		Short: "Run one finding's smallest schedule, and tell its story",
		Args:  cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if out != "" {
				if err := prepareOut(out); err != nil {
					return err
				}
			}
			token, err := gate.ParseToken(args[0])
			if err != nil {
				return err
			}
			app, err := config.Load(appDir(args[1:]))
			if err != nil {
				return err
			}
			progress := newProgressLine(cmd)
			defer progress.end()
			options.Day, options.Progress = token.Day, progress.show
			options.RealTime = options.RealTime || token.RealTime
			return withEngine(cmd, options, func(e *engine.Engine) error {
				report := gate.Reproduce(cmd.Context(), e, app, token)
				report.Dir = appDir(args[1:])
				progress.end()
				return deliver(cmd, report, out)
			})
		},
	}
	addEngineFlags(cmd, &options)
	cmd.Flags().StringVar(&out, "out", "", "folder for the reports (default: none are written)")
	return cmd
}
