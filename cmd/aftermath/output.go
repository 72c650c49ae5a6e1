package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/aftermath/aftermath/internal/draw"
	"github.com/aftermath/aftermath/internal/outdir"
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

// prepareOut finds a folder that cannot be written before the runs rather than after. It removes an
// earlier run's reports, which would pass for this one's if it ended without any, unless they are among its inputs.
func prepareOut(dir string, inputs ...string) error {
	if err := checkOut(dir); err != nil {
		return err
	}
	if slices.ContainsFunc(inputs, func(input string) bool { return holdsReport(dir, input) }) {
		return nil
	}
	return reports.Remove(dir)
}

func checkOut(dir string) error {
	if dir == "" {
		return errors.New("--out needs the name of a folder")
	}
	if err := outdir.Make(dir); err != nil {
		return fmt.Errorf("--out %s cannot be written: %w", dir, err)
	}
	return nil
}

// holdsReport is true when path names dir, or the report.json in it.
func holdsReport(dir, path string) bool {
	named, err := os.Stat(path)
	return err == nil && slices.ContainsFunc([]string{dir, filepath.Join(dir, "report.json")}, func(own string) bool {
		info, err := os.Stat(own)
		return err == nil && os.SameFile(info, named)
	})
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
	// width is how many characters fit on it.
	width int
}

func newProgressLine(cmd *cobra.Command) *progressLine {
	if !isTerminal(cmd.ErrOrStderr()) {
		return &progressLine{to: io.Discard}
	}
	terminal := cmd.ErrOrStderr().(*os.File)
	columns, _, _ := term.GetSize(int(terminal.Fd()))
	return &progressLine{to: terminal, width: cmp.Or(columns, 80) - 1}
}

// show is cut short, since a line that wraps cannot be rewritten.
func (p *progressLine) show(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.to, "\r\x1b[K%.*s", p.width, draw.Plain(text))
}

// end wipes the line for good, as work that was left behind may still report.
func (p *progressLine) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprint(p.to, "\r\x1b[K")
	p.to = io.Discard
}
