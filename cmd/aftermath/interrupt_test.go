package main

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
)

func TestAnInterruptedCommandEndsWithinTwoSeconds(t *testing.T) {
	for needs, want := range map[time.Duration]int{time.Second: exitFindings, time.Minute: exitInconclusive} {
		synctest.Test(t, func(t *testing.T) {
			cmd := endingPromptly(&cobra.Command{RunE: func(*cobra.Command, []string) error {
				select {
				case <-time.After(needs):
				case <-t.Context().Done():
				}
				return &exitError{code: exitFindings}
			}})
			ctx, interrupt := context.WithCancel(t.Context())
			cmd.SetContext(ctx)
			interrupt()

			began := time.Now()
			exit, _ := errors.AsType[*exitError](cmd.RunE(cmd, nil))
			NewWithT(t).Expect(exit.code).To(Equal(want))
			NewWithT(t).Expect(time.Since(began)).To(BeNumerically("<", 2*time.Second))
		})
	}
}
