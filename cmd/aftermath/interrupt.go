package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
)

// grace is how long an interrupted command has to clean up and write the report of its runs so far.
const grace = 1700 * time.Millisecond

// endingPromptly makes Ctrl-C end a command within two seconds, whatever it is doing. If it has to be left unfinished,
// the host's reaper removes its processes and folders.
func endingPromptly(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ended := make(chan error, 1)
		go func() { ended <- run(cmd, args) }()
		select {
		case err := <-ended:
			return err
		case <-cmd.Context().Done():
		}
		select {
		case err := <-ended:
			return err
		case <-time.After(grace):
			return harnessFailure(errors.New("interrupted, with no time to write its files"))
		}
	}
	return cmd
}
