package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/aftermath/aftermath/faults"
	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/ledger"
	_ "github.com/aftermath/aftermath/localstack"
	"github.com/aftermath/aftermath/stack"
)

// itemsVariable makes the test binary do one large run, so that its peak memory is that run's alone.
const itemsVariable = "AFTERMATH_BENCH_ITEMS"

func TestMain(m *testing.M) {
	n, _ := strconv.Atoi(os.Getenv(itemsVariable))
	if n == 0 {
		m.Run()
		return
	}
	e, err := engine.New(context.Background(), engine.Options{Backend: backend.Embedded})
	if err == nil {
		err = poisonRun(context.Background(), e.Subject(oneCallLedger()), n)
		_ = e.Close()
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// oneCallLedger marks a payment and adds it to a balance, in one transaction.
func oneCallLedger() stack.App {
	return fixtures.With(fixtures.QueueLedger, func(app *stack.App) {
		consumer := app.Stack.Function("Consumer")
		consumer.Code.Dir, _ = filepath.Abs("../gate/testdata/generated")
		consumer.Env = map[string]string{"PLAN": `{"Source":"queue","Steps":["count"]}`}
		app.Stack.Tables = []stack.Table{{
			Resource: stack.Resource{ID: "Table0", Name: "Table0"}, Key: stack.Key{Partition: stack.Attribute{Name: "pk", Type: "S"}},
		}}
		app.Totals = []stack.Total{{Table: "Table0", Attribute: "balance"}}
	})
}

// poisonRun takes one poison among n items through five receives, 125 s apart, to its DLQ. As the
// gate does, it then heals, redrives and judges.
func poisonRun(ctx context.Context, subject *engine.Subject, n int) error {
	items, err := subject.Items(n)
	if err != nil {
		return err
	}
	run, err := subject.Start(ctx, engine.Settings{})
	if err != nil {
		return err
	}
	defer run.Close()
	if err := run.Inject(ctx, faults.Poison(items[1].ID)); err != nil {
		return err
	}
	if err := run.Send(ctx, items...); err != nil {
		return err
	}
	if err := run.Drain(ctx); err != nil {
		return err
	}
	if err := run.Heal(ctx); err != nil {
		return err
	}
	if moved, err := run.Redrive(ctx); err != nil || moved != 1 {
		return fmt.Errorf("redrove %d: %w", moved, err)
	}
	if err := run.Drain(ctx); err != nil {
		return err
	}
	result, err := run.Judge(ctx)
	if err == nil && (result.Verdict() != ledger.Pass || result.Ledger.Completed != n) {
		return fmt.Errorf("%s, with %d completed: %v", result.Verdict(), result.Ledger.Completed, result.Doubts)
	}
	return err
}

// poisonTimer has already built the handler and warmed the backend.
func poisonTimer(b *testing.B, name string) func() (whole, inHandler time.Duration) {
	e, err := engine.New(b.Context(), engine.Options{Backend: name})
	if err != nil {
		b.Skip(err)
	}
	b.Cleanup(func() { _ = e.Close() })
	subject := e.Subject(fixtures.QueueLedger)
	timed := func() (whole, inHandler time.Duration) {
		began, before := time.Now(), subject.Usage()
		if err := poisonRun(b.Context(), subject, 4); err != nil {
			b.Fatal(err)
		}
		return time.Since(began), subject.Usage().InHandlers - before.InHandlers
	}
	timed()
	return timed
}

func BenchmarkPoison(b *testing.B) {
	timed := poisonTimer(b, backend.Embedded)
	var inHandler time.Duration
	for b.Loop() {
		_, waited := timed()
		inHandler += waited
	}
	b.ReportMetric(100*float64(inHandler)/float64(b.Elapsed()), "%-in-handler")
}

func BenchmarkPoisonAgainstLocalStack(b *testing.B) {
	onEmbedded, onLocalStack := poisonTimer(b, backend.Embedded), poisonTimer(b, backend.LocalStack)
	var embedded, localStack time.Duration
	for b.Loop() {
		quick, _ := onEmbedded()
		slow, _ := onLocalStack()
		embedded, localStack = embedded+quick, localStack+slow
	}
	b.ReportMetric(localStack.Seconds()/float64(b.N), "s/localstack")
	b.ReportMetric(float64(localStack)/float64(embedded), "times-faster")
}

func BenchmarkHundredThousandItemsAgainstTenThousand(b *testing.B) {
	measure := func(n int) (seconds, mebibytes float64) {
		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), itemsVariable+"="+strconv.Itoa(n))
		began := time.Now()
		if out, err := child.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
		peak := float64(child.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
		if runtime.GOOS == "darwin" {
			peak /= 1024
		}
		return time.Since(began).Seconds(), peak
	}
	measure(4)
	for b.Loop() {
		fewSeconds, fewMebibytes := measure(10_000)
		seconds, mebibytes := measure(100_000)
		b.ReportMetric(seconds, "s/100k")
		b.ReportMetric(mebibytes, "MiB/100k")
		b.ReportMetric(seconds/fewSeconds, "times-the-time")
		b.ReportMetric(mebibytes/fewMebibytes, "times-the-memory")
	}
}
