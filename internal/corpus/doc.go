// Package corpus holds small apps with known verdicts, and the tests that hold the judge to them.
// docs/contributing.md says how to add one.
package corpus
