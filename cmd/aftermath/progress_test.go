package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
)

func TestALogGetsEachStepAndTheCountNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		cmd := &cobra.Command{}
		cmd.SetErr(&log)
		progress := newProgressLine(cmd)
		progress.count("clean runs")
		progress.show("installing\nboto3")
		<-time.After(progressPeriod + time.Second)
		progress.count("run 1 of 9")
		progress.count("run 2 of 9")
		<-time.After(progressPeriod)
		progress.end()
		progress.show("too late")
		NewWithT(t).Expect(log.String()).To(Equal("[0s] clean runs\n[0s] installing\\nboto3\n[10s] installing\\nboto3\n[20s] run 2 of 9\n"))
	})
}
