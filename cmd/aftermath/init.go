package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/draw"
)

func newInitCommand() *cobra.Command {
	var template string
	command := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a first aftermath.yaml from the template and events/*.json",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, err := config.Init(appDir(args), template)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Check its sample and work id, and then: aftermath run\n", draw.Plain(path))
			return nil
		},
	}
	command.Flags().StringVar(&template, "template", "", "the template file or CDK output folder, as a path from DIR")
	return command
}
