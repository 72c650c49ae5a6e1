// Command aftermath injects failures into AWS event consumers, and reconciles what went in with what happened.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/aftermath/aftermath/internal/draw"
	_ "github.com/aftermath/aftermath/localstack"
)

// version is set when an archive is built.
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// The first signal cleans up, and a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitPass
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok && ctx.Err() != nil {
		exit = &exitError{exitInconclusive, errors.New("interrupted")}
	} else if !ok {
		exit = &exitError{exitBadInput, err}
	}
	if exit.cause != nil {
		for line := range strings.SplitSeq("aftermath: "+exit.cause.Error(), "\n") {
			fmt.Fprintln(stderr, draw.Plain(line))
		}
	}
	return exit.code
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "aftermath",
		Short: "Inject failures into AWS event consumers, and reconcile the outcome",
		Long: `Aftermath runs your unmodified Lambda handlers behind SQS, SNS, EventBridge, streams, S3 and
asynchronous invocation. It injects faults, and checks for lost work, duplicate effects and
wrong retry sets. It never calls AWS.

Exit codes: 0 pass, 1 error findings, 2 bad usage or input, 3 inconclusive or the harness failed.`,
		Example:       "  aftermath init\n  aftermath run",
		Version:       versionText(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	root.AddCommand(
		endingPromptly(newInitCommand()),
		newLintCommand(),
		endingPromptly(newRunCommand()),
		endingPromptly(newReproCommand()),
		newServeCommand(),
		newDrillCommand(),
		endingPromptly(newReportCommand()),
		newMergeCommand(),
	)
	return root
}

func versionText() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
