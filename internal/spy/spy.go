// Package spy stands in for a *testing.T, so that a test can see how another would have ended.
package spy

import (
	"fmt"
	"runtime"
	"slices"
)

// T records a test's end.
type T struct {
	// Failure holds the message of each failure, and SkipReason that of a skip.
	Failure, SkipReason string

	cleanups []func()
}

// Run runs a test and then its cleanups.
func Run(test func(*T)) *T {
	t := &T{}
	// Each has its own goroutine, since Fatal and Skip end the one that calls them.
	apart := func(f func()) {
		done := make(chan struct{})
		go func() {
			defer close(done)
			f()
		}()
		<-done
	}
	apart(func() { test(t) })
	for _, cleanup := range slices.Backward(t.cleanups) {
		apart(cleanup)
	}
	return t
}

// Helper does nothing, as no line is recorded.
func (t *T) Helper() {}

// Cleanup adds a function to run after the test, before those added earlier.
func (t *T) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

// Failed reports whether there is a failure.
func (t *T) Failed() bool { return t.Failure != "" }

// Skipped reports whether the test was skipped.
func (t *T) Skipped() bool { return t.SkipReason != "" }

// Error records a failure.
func (t *T) Error(args ...any) { t.Failure += fmt.Sprintln(args...) }

// Fatal records a failure and ends the test.
func (t *T) Fatal(args ...any) {
	t.Error(args...)
	runtime.Goexit()
}

// Skip records the reason and ends the test.
func (t *T) Skip(args ...any) {
	t.SkipReason = fmt.Sprint(args...)
	runtime.Goexit()
}
