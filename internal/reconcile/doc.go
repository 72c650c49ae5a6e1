// Package reconcile is the judge. It compares the world after a run with the world after clean runs of
// the same items, and passes nothing that it cannot explain: each difference is a finding, is excused by
// a named rule, or is a question for the app's owner.
//
// It has five stages:
//
//   - Infer makes a Model from clean runs. All inference is there: model.go, rules.go, links.go, sums.go, shares.go
//     and noise/.
//   - project folds a journal into a world of facts, with noise masked: world.go.
//   - diff lists every difference between two worlds, and compare gives each its ruling: diff.go, ruling.go, excuses.go.
//     nearest.go chooses the clean run to compare with.
//   - The checks read a run's history and those differences, and give breaches: check_*.go. The clean runs
//     have checks of their own: clean_*.go.
//   - advise adds the fix, from what the journal and the stack show: advice*.go and suggestions.go.
//
// It works from records alone. Clean runs come through a CleanRuns function, which may start handlers or
// read saved journals.
package reconcile
