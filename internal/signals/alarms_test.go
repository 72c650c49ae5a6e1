package signals

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func shop(a stack.Alarm) stack.Stack {
	return stack.Stack{
		Queues:    []stack.Queue{{Resource: stack.Resource{ID: "DLQ", Name: "dlq"}}},
		Functions: []stack.Function{{Resource: stack.Resource{ID: "Till", Name: "till"}}},
		Alarms:    []stack.Alarm{a},
	}
}

func above(threshold float64, stat, namespace, metric string, dimensions map[string]string) stack.Alarm {
	return stack.Alarm{
		Resource: stack.Resource{ID: "A"}, Namespace: namespace, Metric: metric, Dimensions: dimensions, Statistic: stat,
		Period: time.Minute, EvaluationPeriods: 1, Comparison: "GreaterThanThreshold", Threshold: threshold,
	}
}

func depthAlarm() stack.Alarm {
	return above(0, "Maximum", "AWS/SQS", "ApproximateNumberOfMessagesVisible", map[string]string{"QueueName": "dlq"})
}

func errorsAlarm(threshold float64, stat string) stack.Alarm {
	return above(threshold, stat, "AWS/Lambda", "Errors", map[string]string{"FunctionName": "till"})
}

func at(seconds int, a stack.Alarm, resource string, value float64) ledger.Metric {
	return ledger.Metric{At: start.Add(time.Duration(seconds) * time.Second), Namespace: a.Namespace, Name: a.Metric, Resource: resource, Value: value}
}

func expectStates(t *testing.T, want string, a stack.Alarm, metrics ...ledger.Metric) {
	t.Helper()
	var got []string
	for _, change := range Alarms(shop(a), &ledger.Journal{Start: start, Metrics: metrics}, start.Add(30*time.Minute)) {
		got = append(got, fmt.Sprintf("%s@%v", change.State, change.At.Sub(start).Minutes()))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDepthOfADeadLetterQueue(t *testing.T) {
	a := depthAlarm()
	expectStates(t, "OK@1 ALARM@3 OK@11", a, at(90, a, "DLQ", 1), at(590, a, "DLQ", 0))
	expectStates(t, "OK@1", a, at(90, a, "Other", 1))
	// SQS reads its gauges once a minute.
	expectStates(t, "OK@1", a, at(70, a, "DLQ", 1), at(80, a, "DLQ", 0))
}

func TestMOutOfN(t *testing.T) {
	a := depthAlarm()
	a.EvaluationPeriods = 3
	blips := []ledger.Metric{at(60, a, "DLQ", 1), at(120, a, "DLQ", 0), at(180, a, "DLQ", 1), at(240, a, "DLQ", 0)}
	expectStates(t, "OK@1", a, blips...)
	a.DatapointsToAlarm = 2
	expectStates(t, "OK@1 ALARM@4 OK@5", a, blips...)
}

func TestPeriodsSlide(t *testing.T) {
	a := depthAlarm()
	a.Metric, a.Statistic, a.Threshold, a.Period = "NumberOfMessagesSent", "Sum", 1, 5*time.Minute
	expectStates(t, "OK@1 ALARM@6 OK@10", a, at(290, a, "DLQ", 1), at(310, a, "DLQ", 1))
	expectStates(t, "OK@1", a, at(10, a, "DLQ", 1), at(610, a, "DLQ", 1))
}

func TestAverageOfErrorsIsARate(t *testing.T) {
	a := errorsAlarm(0.5, "Average")
	call := at(1, a, "Till", 1)
	call.Name = "Invocations"
	expectStates(t, "ALARM@1 INSUFFICIENT_DATA@4", a, call, at(1, a, "Till", 1))
	expectStates(t, "OK@1 INSUFFICIENT_DATA@4", a, call, call, at(1, a, "Till", 1))
}

func TestSilenceBeforeTheRunDoesNotBreach(t *testing.T) {
	a := errorsAlarm(0, "Sum")
	a.EvaluationPeriods, a.TreatMissingData = 10, "breaching"
	expectStates(t, "ALARM@10", a)
}

// MET-8.
func TestCustomSeriesNeedsAllItsDimensions(t *testing.T) {
	a := above(0, "Sum", "Shop", "Declined", map[string]string{"service": "till"})
	m := at(1, a, "Till", 1)
	m.Dimensions = map[string]string{"service": "till"}
	expectStates(t, "ALARM@1 INSUFFICIENT_DATA@4", a, m)
	m.Dimensions["stage"] = "test"
	expectStates(t, "", a, m)
}

func TestMissingData(t *testing.T) {
	treatments := []string{"missing", "ignore", "breaching", "notBreaching"}
	for _, c := range []struct {
		needed      int
		oldestFirst string
		want        [4]string
	}{
		{3, "0-X-X", [4]string{OK, OK, OK, OK}},
		{3, "0----", [4]string{OK, OK, OK, OK}},
		{3, "-----", [4]string{InsufficientData, "", Alarm, OK}},
		{3, "0XX-X", [4]string{Alarm, Alarm, Alarm, Alarm}},
		{3, "--X--", [4]string{Alarm, "", Alarm, OK}},
		{3, "----X", [4]string{"", "", Alarm, OK}},
		{2, "0-X-X", [4]string{Alarm, Alarm, Alarm, Alarm}},
		{2, "0-X--", [4]string{OK, OK, Alarm, OK}},
		{2, "---X-", [4]string{Alarm, "", Alarm, OK}},
	} {
		var recent []point
		for _, mark := range c.oldestFirst {
			recent = append(recent, map[rune]point{'0': good, 'X': breaching}[mark])
		}
		slices.Reverse(recent)
		for i, treatment := range treatments {
			a := stack.Alarm{EvaluationPeriods: 3, DatapointsToAlarm: c.needed, TreatMissingData: treatment}
			if got := decide(a, recent, false); got != c.want[i] {
				t.Errorf("%d of 3, %s, %s: got %q, want %q", c.needed, c.oldestFirst, treatment, got, c.want[i])
			}
		}
	}
}

func TestStatistics(t *testing.T) {
	for name, want := range map[string]float64{"Sum": 10, "Average": 2.5, "Minimum": 1, "Maximum": 4, "SampleCount": 4, "p0": 1, "p50": 2, "p99.9": 4} {
		if got := statistic(name)([]float64{4, 1, 3, 2}); got != want {
			t.Errorf("%s = %v, want %v", name, got, want)
		}
	}
}

func TestUnsupportedAlarmsSayWhyAndNeverFire(t *testing.T) {
	for want, edit := range map[string]func(*stack.Alarm){
		"metric math":       func(a *stack.Alarm) { a.Unsupported = "metric math" },
		"tm99":              func(a *stack.Alarm) { a.Statistic = "tm99" },
		"comparison":        func(a *stack.Alarm) { a.Comparison = "LessThanLowerThreshold" },
		"Period must":       func(a *stack.Alarm) { a.Period = 0 },
		"7 days":            func(a *stack.Alarm) { a.EvaluationPeriods = 1 << 40 },
		"DatapointsToAlarm": func(a *stack.Alarm) { a.DatapointsToAlarm = 2 },
		"SentMessageSize":   func(a *stack.Alarm) { a.Metric = "SentMessageSize" },
		"names nothing":     func(a *stack.Alarm) { a.Dimensions = nil },
	} {
		a := depthAlarm()
		edit(&a)
		if got := Unsupported(shop(a), a); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
		expectStates(t, "", a, at(1, a, "DLQ", 1))
	}
}

func BenchmarkAlarms(b *testing.B) {
	a := depthAlarm()
	a.Period, a.EvaluationPeriods = 5*time.Minute, 3
	j := &ledger.Journal{Start: start, Metrics: []ledger.Metric{at(90, a, "DLQ", 1)}}
	for _, days := range []time.Duration{1, 14} {
		b.Run(fmt.Sprintf("%d days", days), func(b *testing.B) {
			for b.Loop() {
				Alarms(shop(a), j, start.Add(days*24*time.Hour))
			}
		})
	}
}
