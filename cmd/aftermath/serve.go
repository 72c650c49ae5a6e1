package main

import (
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/config"
	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/live"
	"github.com/aftermath/aftermath/stack"
)

// defaultPort is beside LocalStack's, so that both can run.
const defaultPort = 4567

// stageFlags are those that `serve` and a live drill share.
type stageFlags struct {
	live.Options
	port int
}

func (f *stageFlags) add(cmd *cobra.Command, speed float64) {
	cmd.Flags().IntVar(&f.port, "port", defaultPort, "loopback port; 0 takes any that is free")
	cmd.Flags().Float64Var(&f.Speed, "speed", speed, "simulated seconds in each real one")
}

func (f *stageFlags) listen() (net.Listener, error) {
	if err := live.CheckSpeed(f.Speed); err != nil {
		return nil, fmt.Errorf("--speed %g: %w", f.Speed, err)
	}
	listener, err := live.Listen(f.port)
	if err != nil {
		return nil, fmt.Errorf("--port %d: %w", f.port, err)
	}
	return listener, nil
}

func newServeCommand() *cobra.Command {
	var flags stageFlags
	cmd := &cobra.Command{
		Use:   "serve [DIR]",
		Short: "Keep the embedded backend, with DIR's stack if given, on a loopback port for any SDK or the aws CLI",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var app stack.App
			if len(args) > 0 {
				if app, err = config.LoadStack(args[0]); err != nil {
					return err
				}
			}
			return serve(cmd, app, flags)
		},
	}
	flags.add(cmd, 1)
	return cmd
}

func serve(cmd *cobra.Command, app stack.App, flags stageFlags) error {
	listener, err := flags.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	progress := func(text string) { cmd.PrintErrln(draw.Plain(text)) }
	return withEngine(cmd, engine.Options{Backend: backend.Embedded, Day: live.Today(), Progress: progress}, func(e *engine.Engine) error {
		stage, err := live.NewStack(cmd.Context(), e, app, flags.Options)
		if err != nil {
			return harnessFailure(err)
		}
		defer stage.Close()
		endpoint, s := "http://"+listener.Addr().String(), app.Stack
		fmt.Fprintf(cmd.OutOrStdout(), "Serving at %s: %s, %s, %s and %s, at speed %g. Ctrl-C ends it.\n  %s\n", endpoint,
			draw.Count(len(s.Queues), "queue"), draw.Count(len(s.Topics), "topic"), draw.Count(len(s.Tables), "table"),
			draw.Count(len(s.Functions), "function"), flags.Speed, live.Environment(endpoint, "local"))
		return harnessFailure(stage.Serve(cmd.Context(), listener, nil))
	})
}
