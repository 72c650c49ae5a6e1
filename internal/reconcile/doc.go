// Package reconcile judges a journal. It does not guess what a call means: it compares the world
// after a run with the world after clean runs of the same items.
//
// It works from records alone. Clean runs come through the CleanRuns function, which may start
// handlers or read saved journals.
package reconcile
