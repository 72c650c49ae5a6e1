package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/reports"
)

// project is a user's app, in a folder with a space and an accent in its name.
type project struct {
	*testing.T
	dir, out string
}

func newProject(t *testing.T) project {
	p := copyMeter(t)
	p.expect(exitPass, "Wrote", "init", "--no-run", p.dir)
	return p
}

// copyMeter gives a project that has no config yet.
func copyMeter(t *testing.T) project {
	t.Setenv("AFTERMATH_BACKEND", "")
	p := project{t, filepath.Join(t.TempDir(), "métier app"), t.TempDir()}
	p.check(os.CopyFS(p.dir, os.DirFS("testdata/meter")))
	p.write("go.mod", "module meter\n\ngo 1.22\n")
	return p
}

func (p project) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// expect runs the command, and returns what it printed.
func (p project) expect(code int, says string, args ...string) string {
	p.Helper()
	var said bytes.Buffer
	if got := execute(p.Context(), args, &said, &said); got != code || !strings.Contains(said.String(), says) {
		p.Fatalf("%q: exit %d, want %d and %q in:\n%s", args, got, code, says, &said)
	}
	return said.String()
}

func (p project) gate(code int, says string, flags ...string) *reports.Report {
	p.Helper()
	p.expect(code, says, append([]string{"run", p.dir, "--out", p.out}, flags...)...)
	report, err := reports.Load(p.out)
	p.check(err)
	return report
}

func (p project) write(file, text string) {
	p.Helper()
	p.check(os.WriteFile(filepath.Join(p.dir, file), []byte(text), 0o644))
}

func (p project) edit(file, old, replacement string) {
	p.Helper()
	path := filepath.Join(p.dir, file)
	text, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(text, []byte(old)) {
		p.Fatalf("%s lacks %q: %v", file, old, err)
	}
	p.check(os.WriteFile(path, bytes.ReplaceAll(text, []byte(old), []byte(replacement)), 0o644))
}

func (p project) dropGuard() {
	p.edit("main.go", `"ConditionExpression":"attribute_not_exists(id)",`, "")
}

func (p project) git(args ...string) string {
	p.Helper()
	settings := []string{"-C", p.dir, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}
	out, err := exec.Command(testenv.Need(p, "git"), append(settings, args...)...).CombinedOutput()
	if err != nil {
		p.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func (p project) commit() {
	p.git("add", "-A")
	p.git("commit", "-m", "change")
}
