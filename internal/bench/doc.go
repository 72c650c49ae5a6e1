// Package bench holds the benchmarks of whole runs and gates. Each reports a ratio of two things that
// it measures in turn, so that the speed of the machine cancels out.
package bench
