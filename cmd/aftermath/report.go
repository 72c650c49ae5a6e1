package main

import (
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/journals"
	"github.com/aftermath/aftermath/reports"
)

func newReportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "report [DIR]",
		Short: "Reconcile saved journals and write their reports again, without running anything",
		Long:  "Reconcile the journals in DIR (default " + defaultOut + ") and write its reports again, without running anything.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := append(args, defaultOut)[0]
			report, _, err := loadSaved(dir)
			if err != nil {
				return err
			}
			if err := reports.Save(dir, report); err != nil {
				return harnessFailure(err)
			}
			return announce(cmd, report, dir)
		},
	}
}

// loadSaved reads a folder's report, and judges its journals again if it has them.
func loadSaved(dir string) (*reports.Report, *journals.File, error) {
	report, err := reports.Load(dir)
	if err != nil {
		return nil, nil, err
	}
	saved, err := journals.Load(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return report, &journals.File{}, nil
	} else if err != nil {
		return nil, nil, err
	}
	return report, saved, saved.Rejudge(report)
}
