package main

import (
	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/journals"
	"github.com/aftermath/aftermath/reports"
)

func newMergeCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "merge DIR...",
		Short: "Join the reports of a gate's shards into one",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			parts, files := make([]*reports.Report, len(dirs)), make([]*journals.File, len(dirs))
			for i, dir := range dirs {
				var err error
				if parts[i], files[i], err = loadSaved(dir); err != nil {
					return err
				}
			}
			merged, err := reports.Merge(parts...)
			if err != nil {
				return err
			}
			if err := reports.Save(out, merged); err != nil {
				return harnessFailure(err)
			}
			if err := journals.Join(merged, files).Save(out, nil); err != nil {
				return harnessFailure(err)
			}
			return announce(cmd, merged, out)
		},
	}
	addOutFlag(cmd, &out)
	return cmd
}
