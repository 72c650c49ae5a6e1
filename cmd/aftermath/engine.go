package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
)

func addBackendFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVar(name, "backend", "", "embedded or localstack (default $AFTERMATH_BACKEND, or embedded)")
	completeWith(cmd, "backend", backend.Embedded, backend.LocalStack)
}

func addEngineFlags(cmd *cobra.Command, o *engine.Options) {
	addBackendFlag(cmd, &o.Backend)
	cmd.Flags().BoolVar(&o.Cold, "cold", false, "start every handler process from nothing, with no preloading")
	cmd.Flags().BoolVar(&o.RealTime, "real-time", false, "wait in real time, for a handler that cannot follow the simulated clock")
}

func completeWith(cmd *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// withEngine runs a job on an engine, and removes its processes, folders and containers afterwards.
func withEngine(cmd *cobra.Command, o engine.Options, job func(*engine.Engine) error) error {
	e, err := engine.New(cmd.Context(), o)
	if _, unknown := errors.AsType[*backend.UnknownError](err); unknown {
		return err
	} else if err != nil {
		return harnessFailure(err)
	}
	err = job(e)
	if closeErr := e.Close(); closeErr != nil {
		cmd.PrintErrln("aftermath: cleaning up:", closeErr)
	}
	return err
}
