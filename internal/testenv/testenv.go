// Package testenv gives tests their input files, and lets those that need more than Go skip on a bare machine and fail in CI.
package testenv

import (
	"os"
	"os/exec"
)

// T is the part of testing.TB that Ginkgo has too.
type T interface {
	Helper()
	Skip(args ...any)
	Fatal(args ...any)
}

// Need returns the path of a program that the test cannot do without.
func Need(t T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, "needs "+program+" on PATH")
	}
	return path
}

// Missing skips the test, or fails it where every tool is meant to be present.
func Missing(t T, reason string) {
	t.Helper()
	if everything() {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Dear skips a test that costs too much for every run, except where nothing is meant to skip.
func Dear(t T, reason string) {
	t.Helper()
	if !everything() {
		t.Skip(reason + ": run `make test-all`")
	}
}

func everything() bool { return os.Getenv("AFTERMATH_REQUIRE_TOOLS") == "1" }
