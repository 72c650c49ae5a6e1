package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
)

func TestCtrlCLeavesAReportAndNothingElse(t *testing.T) {
	p := newProject(t)
	binary, temporary, pipe := filepath.Join(t.TempDir(), "aftermath"), t.TempDir(), filepath.Join(p.dir, "started")
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	// The handler tells its pid through a named pipe, and spins.
	p.check(syscall.Mkfifo(pipe, 0o600))
	p.edit("main.go", "func main() {", "func main() {\nos.WriteFile("+strconv.Quote(pipe)+", []byte(fmt.Sprintln(os.Getpid())), 0)\nfor {\n}")

	var said bytes.Buffer
	gate := exec.CommandContext(t.Context(), binary, "run", p.dir, "--out", p.out)
	gate.Env, gate.Stdout, gate.Stderr = append(os.Environ(), "TMPDIR="+temporary), &said, &said
	p.check(gate.Start())
	pids, err := os.ReadFile(pipe)
	p.check(err)
	p.check(gate.Process.Signal(os.Interrupt))

	if exit, ok := errors.AsType[*exec.ExitError](gate.Wait()); !ok || exit.ExitCode() != exitInconclusive {
		t.Fatalf("ended with %v:\n%s", exit, &said)
	}
	if r, err := reports.Load(p.out); err != nil || r.Verdict != ledger.Inconclusive {
		t.Errorf("report: %+v, %v", r, err)
	}
	for text := range strings.FieldsSeq(string(pids)) {
		if pid, _ := strconv.Atoi(text); syscall.Kill(pid, 0) == nil {
			t.Errorf("handler %d is still there", pid)
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
