package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/reports"
)

const defaultOut = ".aftermath"

func addOutFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "out", defaultOut, "folder for the reports")
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
}

// appDir returns the optional last argument.
func appDir(args []string) string {
	if len(args) == 0 {
		return "."
	}
	return args[0]
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// deliver prints a report, saves it unless dir is empty, and returns what ends the command.
func deliver(cmd *cobra.Command, r *reports.Report, dir string) error {
	var saveErr error
	if dir != "" {
		saveErr = reports.Save(dir, r)
	}
	out := cmd.OutOrStdout()
	if err := errors.Join(saveErr, reports.WriteTerminal(out, r)); err != nil {
		return harnessFailure(err)
	}
	if dir != "" {
		fmt.Fprintln(out, "Full report:", draw.Plain(filepath.Join(dir, "report.html")))
	}
	return exitFor(r.Verdict)
}

// progressLine is one line that rewrites itself on a terminal. Elsewhere it prints nothing.
type progressLine struct {
	mu sync.Mutex
	to io.Writer
}

func newProgressLine(cmd *cobra.Command) *progressLine {
	if !isTerminal(cmd.ErrOrStderr()) {
		return &progressLine{to: io.Discard}
	}
	return &progressLine{to: cmd.ErrOrStderr()}
}

// show is cut short, since a line that wraps cannot be rewritten.
func (p *progressLine) show(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.to, "\r\x1b[K%.70s", draw.Plain(text))
}

func (p *progressLine) clear() { p.show("") }
