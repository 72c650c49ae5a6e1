package main

import (
	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/gate"
)

func newLintCommand() *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use:   "lint [DIR]",
		Short: "Check the template's queues, retries and destinations, without running a handler",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			app, err := config.LoadStack(appDir(args))
			if err != nil {
				return err
			}
			report := gate.Lint(app)
			report.Strict, report.Dir = strict, appDir(args)
			report.Conclude()
			return deliver(cmd, report, "")
		},
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}
