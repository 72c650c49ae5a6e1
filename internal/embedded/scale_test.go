package embedded_test

import (
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// drainBacklog sends n items at once, fails every seventh invocation, and runs until all are done.
func drainBacklog(b *testing.B, to string, n int) time.Duration {
	r := deploy(b, stack.Stack{
		Functions: []stack.Function{function("async"), function("fn")},
		Queues:    []stack.Queue{{Resource: resource("standard"), Visibility: visibility}, {Resource: resource("fifo"), FIFO: true, Visibility: visibility}},
		Mappings:  []stack.Mapping{{Queue: "standard", Function: "fn"}, {Queue: "fifo", Function: "fn"}},
	})
	runtime.GC()
	began := processorTime()
	r.flood(to, n)
	for i, inv := 0, r.next(); inv != nil; i, inv = i+1, r.next() {
		result := backend.Result{Ending: ledger.Succeeded}
		if i%7 == 0 {
			result.Ending = ledger.Errored
		}
		must(r.Finish(ctx, inv, result))
		r.metrics = r.metrics[:0]
	}
	if left := must(r.Inventory(ctx)); len(left) > 0 {
		b.Fatalf("%d items are left", len(left))
	}
	return processorTime() - began
}

// processorTime includes the garbage collector's work, and leaves out that of other programs.
func processorTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkBacklog reports what one run of 100,000 items costs, in runs of 10,000. The aim is at most 11.
// It compares the fastest of each, since other work on the machine only ever adds time.
func BenchmarkBacklog(b *testing.B) {
	for _, to := range []string{"standard", "fifo", "async"} {
		b.Run(to, func(b *testing.B) {
			small, large := time.Hour, time.Hour
			for b.Loop() {
				var ten time.Duration
				for range 10 {
					ten += drainBacklog(b, to, 10_000)
				}
				small, large = min(small, ten/10), min(large, drainBacklog(b, to, 100_000))
			}
			b.ReportMetric(float64(large)/float64(small), "x/10k")
			b.ReportMetric(float64(large.Nanoseconds())/100_000, "ns/item")
		})
	}
}
