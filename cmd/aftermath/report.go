package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/gate"
	"github.com/aftermath/aftermath/reports"
)

func newReportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "report [OUT]",
		Short: "Reconcile saved journals and write their reports again, without running anything",
		Long:  "Reconcile the journals in OUT (default " + defaultOut + ") and write its reports again, without running anything.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, defaultOut)[0]
			report, err := reports.Load(dir)
			if err != nil {
				return err
			}
			if report.Subject == nil && len(report.Journals) == 0 {
				return fmt.Errorf("%s has no saved journals: give the folder that a run wrote", dir)
			}
			gate.Rejudge(report)
			return deliver(cmd, report, dir)
		},
	}
}
