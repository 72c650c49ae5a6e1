package gate

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/aftermath/aftermath/fixtures"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/reports"
	"github.com/aftermath/aftermath/stack"
)

var consumerCount = flag.Int("consumers", 1, "how many generated consumers to put through the whole gate")

// consumerPlan is read by testdata/generated, which names the steps.
type consumerPlan struct {
	Source                              string
	Steps                               []string
	Hashed, Noisy, OneTable, Concurrent bool
}

var correctSteps = []string{"put", "insert", "count", "collect", "latest", "post", "batch"}

// mistakes gives the harm that each must be found to do, what else it may do, and a scenario that shows it.
var mistakes = map[string]struct {
	must    ledger.Kind
	may     ledger.Kind
	shownBy string
}{
	"put/random":          {must: "duplicate", shownBy: "resend"},
	"put/swallowed":       {must: "lost", shownBy: "mid-batch"},
	"count/bare":          {must: "duplicate", shownBy: "resend"},
	"count/marked-first":  {must: "lost", may: "duplicate", shownBy: "sweep"},
	"count/checked-first": {must: "duplicate", shownBy: "overlap"},
	"count/rewritten":     {must: "lost", shownBy: "overlap"},
	"collect/appended":    {must: "duplicate", shownBy: "resend"},
	"latest/overwritten":  {must: "order", shownBy: "mid-batch"},
	"post/random-key":     {must: "duplicate", shownBy: "resend"},
	"post/swallowed":      {must: "lost", shownBy: "mid-batch"},
	"post/claimed":        {must: "lost", shownBy: "sweep"},
	"batch/unchecked":     {must: "lost", shownBy: "sweep"},
}

func (p consumerPlan) app(t *testing.T) stack.App {
	dir, err := filepath.Abs("testdata/generated")
	if err != nil {
		t.Fatal(err)
	}
	base := map[string]stack.App{"queue": fixtures.QueueLedger, "fifo": fixtures.FIFOLedger, "async": fixtures.AsyncLedger}[p.Source]
	return fixtures.With(base, func(app *stack.App) {
		text, _ := json.Marshal(p)
		consumer := app.Stack.Function("Consumer")
		consumer.Code.Dir, consumer.Env = dir, map[string]string{"PLAN": string(text)}
		app.Totals, app.Stack.Tables = nil, nil
		for i := range p.Steps {
			name := fmt.Sprint("Table", i)
			app.Stack.Tables = append(app.Stack.Tables, stack.Table{
				Resource: stack.Resource{ID: name, Name: name}, Key: stack.Key{Partition: stack.Attribute{Name: "pk", Type: "S"}},
			})
		}
	})
}

// generate makes two consumers in three with one mistake, and the third with none.
func generate(seed int) (p consumerPlan, mistake string) {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	toss := func() bool { return random.IntN(2) == 0 }
	p = consumerPlan{Source: []string{"queue", "async", "fifo"}[random.IntN(3)], Hashed: toss(), Noisy: toss(), OneTable: toss(), Concurrent: random.IntN(4) == 0}
	for range 1 + random.IntN(3) {
		p.Steps = append(p.Steps, correctSteps[random.IntN(len(correctSteps))])
	}
	if seed%3 == 0 {
		return p, ""
	}
	mistake = slices.Sorted(maps.Keys(mistakes))[random.IntN(len(mistakes))]
	p.Steps[random.IntN(len(p.Steps))] = mistake
	if mistakes[mistake].shownBy == "overlap" && p.Source == "fifo" {
		p.Source = "queue"
	}
	return p, mistake
}

func (p consumerPlan) expect(t *testing.T, mistake string, o Options) {
	r := examine(t, p.app(t), o)
	want, got := mistakes[mistake], errorKinds(r)
	if mistake == "" && r.Verdict != ledger.Pass {
		explain(t, r, "%+v is correct, and got %s", p, r.Verdict)
	}
	// Lost work also makes a retry set too small, and lets later work of a FIFO group overtake it.
	echo := func(k ledger.Kind) bool {
		return slices.Contains(got, ledger.KindLost) && (k == ledger.KindRetrySet || k == ledger.KindOrder && p.Source == "fifo")
	}
	unexpected := slices.ContainsFunc(got, func(k ledger.Kind) bool { return k != want.must && k != want.may && !echo(k) })
	if mistake != "" && (!slices.Contains(got, want.must) || unexpected) {
		explain(t, r, "%+v should give %s, and got %v", p, want.must, got)
	}
}

func TestGeneratedConsumersGetTheVerdictOfTheirPlan(t *testing.T) {
	for seed := range *consumerCount {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p, mistake := generate(seed)
			p.expect(t, mistake, Options{Seed: int64(seed)})
		})
	}
}

func TestEverySeededMistakeIsFound(t *testing.T) {
	for i, mistake := range slices.Sorted(maps.Keys(mistakes)) {
		t.Run(mistake, func(t *testing.T) {
			p := consumerPlan{Source: "queue", Steps: []string{mistake}, Hashed: i%2 == 0, Noisy: i%3 != 0}
			p.expect(t, mistake, only(mistakes[mistake].shownBy))
		})
	}
}

func TestTheSweepFaultsEveryCallAndThoseOfRecovery(t *testing.T) {
	r := examine(t, consumerPlan{Source: "async", Steps: []string{"post/claimed"}}.app(t), only("sweep"))
	var got []string
	for _, c := range r.Coverage {
		got = append(got, fmt.Sprint(c.Operation, " ", c.Recovery))
		for _, kind := range []string{"refuse", "throttle", "lose-reply", "lose-connection", "crash-before", "crash-after", "timeout"} {
			if v := c.Faults[kind]; v != ledger.Pass && v != ledger.Fail {
				t.Errorf("%s was not tried at %+v", kind, c)
			}
		}
	}
	if want := []string{"dynamodb:PutItem false", "POST false", "dynamodb:DeleteItem true"}; !slices.Equal(got, want) {
		t.Errorf("swept %q, want %q", got, want)
	}
	if !slices.ContainsFunc(r.Coverage, func(c reports.Coverage) bool { return c.Recovery && c.Faults["refuse"] == ledger.Fail }) {
		t.Error("a claim that could not be released did not fail")
	}
}
