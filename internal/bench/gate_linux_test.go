package bench

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/aftermath/aftermath/internal/testenv"
)

const demo = "../../fixtures/demo/correct"

// gateTimer builds the command, and returns what times one whole `aftermath run` that must pass.
func gateTimer(b *testing.B, dir string) func(prefix []string, flags ...string) time.Duration {
	binary := filepath.Join(b.TempDir(), "aftermath")
	if out, err := exec.Command("go", "build", "-o", binary, "../../cmd/aftermath").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	out := b.TempDir()
	timed := func(prefix []string, flags ...string) time.Duration {
		args := append(append(prefix, binary, "run", dir, "--backend", "embedded", "--out", out), flags...)
		began := time.Now()
		if said, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, said)
		}
		return time.Since(began)
	}
	// Builds and installs are cached, and are not what is measured.
	timed(nil, "--scenario", "clean")
	return timed
}

func BenchmarkGateAgainstCold(b *testing.B) {
	for language, interpreter := range map[string]string{"python": "python3", "node": "node"} {
		b.Run(language, func(b *testing.B) {
			testenv.Need(b, interpreter)
			timed := gateTimer(b, filepath.Join("testdata", language))
			var usual, cold time.Duration
			for b.Loop() {
				usual, cold = usual+timed(nil), cold+timed(nil, "--cold")
			}
			b.ReportMetric(usual.Seconds()/float64(b.N), "s/gate")
			b.ReportMetric(float64(cold)/float64(usual), "times-faster")
		})
	}
}

// The handlers are processes of their own, so the cores are limited from outside, not by GOMAXPROCS.
func BenchmarkTwoCoresAgainstOne(b *testing.B) {
	if testenv.Need(b, "taskset"); runtime.NumCPU() < 2 {
		b.Skip("needs two cores")
	}
	for language, dir := range map[string]string{"go": demo, "python": "testdata/python"} {
		b.Run(language, func(b *testing.B) {
			timed := gateTimer(b, dir)
			var one, two time.Duration
			for b.Loop() {
				one, two = one+timed([]string{"taskset", "-c", "0"}), two+timed([]string{"taskset", "-c", "0,1"})
			}
			b.ReportMetric(two.Seconds()/float64(b.N), "s/gate")
			b.ReportMetric(float64(one)/float64(two), "times-faster")
		})
	}
}
