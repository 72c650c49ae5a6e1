// Warm keeps a LocalStack running, so that runs which attach to it do not wait for one to start.
//
//	go run ./localstack/warm              prints the variable to set, and waits for Ctrl-C
//	go run ./localstack/warm COMMAND...   runs the command with that variable set
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/aftermath/aftermath/localstack/internal/launch"
)

func main() {
	err := run(os.Args[1:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(max(1, exit.ExitCode()))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "warm:", err)
		os.Exit(1)
	}
}

func run(arguments []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	instance, err := launch.Open(ctx, launch.FromEnvironment())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, instance.Close()) }()

	setting := launch.EndpointVariable + "=" + instance.Endpoint
	if len(arguments) == 0 {
		fmt.Println("export", setting)
		<-ctx.Done()
		return nil
	}
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.Env = append(os.Environ(), setting)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	return command.Run()
}
