package main

import (
	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/reports"
)

func newMergeCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "merge OUT...",
		Short: "Join the reports of a gate's shards into one",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if err := prepareOut(out, dirs...); err != nil {
				return err
			}
			parts := make([]*reports.Report, len(dirs))
			for i, dir := range dirs {
				var err error
				if parts[i], err = reports.Load(dir); err != nil {
					return err
				}
			}
			merged, err := reports.Merge(parts...)
			if err != nil {
				return err
			}
			return deliver(cmd, merged, out)
		},
	}
	addOutFlag(cmd, &out)
	addAnnotateFlag(cmd)
	return cmd
}
