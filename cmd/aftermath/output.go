package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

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

const annotateFlag = "annotate"

func addAnnotateFlag(cmd *cobra.Command) {
	cmd.Flags().Bool(annotateFlag, false, "print the commands by which GitHub Actions shows findings on a pull request's diff")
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
	// A command that lacks the flag gives false.
	if annotate, _ := cmd.Flags().GetBool(annotateFlag); annotate {
		if err := reports.WriteAnnotations(out, r); err != nil {
			return harnessFailure(err)
		}
	}
	return exitFor(r.Verdict)
}
