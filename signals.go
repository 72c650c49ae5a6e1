package aftermath

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/aftermath/aftermath/internal/signals"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Series is a metric's data points, in order.
type Series []ledger.Metric

// Sum adds the points up.
func (s Series) Sum() (sum float64) {
	for _, point := range s {
		sum += point.Value
	}
	return sum
}

// Peak returns the highest point, or 0 when there is none.
func (s Series) Peak() (peak float64) {
	for i, point := range s {
		if i == 0 || point.Value > peak {
			peak = point.Value
		}
	}
	return peak
}

// Metric returns one of AWS's metrics of a function, queue, rule or topic. For one that a function
// prints in the Embedded Metric Format, put its namespace first: "Payments/FailedPayments". Each
// value counts once, whatever its dimensions. The spec is skipped when the backend does not give the metric.
func (o *Outcome) Metric(resource, name string) Series {
	o.t.Helper()
	series, err := o.metric(resource, name)
	o.t.must(err)
	return series
}

func (o *Outcome) metric(resource, name string) (Series, error) {
	o.t.Helper()
	var namespace string
	switch {
	case o.stack.Function(resource) != nil:
		namespace = "AWS/Lambda"
	case o.stack.Queue(resource) != nil:
		namespace = "AWS/SQS"
	case o.stack.Rule(resource) != nil:
		namespace = "AWS/Events"
	case o.stack.Topic(resource) != nil:
		namespace = "AWS/SNS"
	default:
		return nil, misuse("the stack has no function, queue, rule or topic %q", resource)
	}
	if i := strings.LastIndex(name, "/"); i >= 0 && namespace == "AWS/Lambda" {
		namespace, name = name[:i], name[i+1:]
	} else if known := signals.Names(namespace); !slices.Contains(known, name) {
		// Any other name would read as 0 and pass.
		return nil, misuse("%s has no metric %q: choose from %s, or give a custom one as NAMESPACE/NAME",
			resource, name, list(known))
	}
	o.needMetric(namespace, name)
	return where(o.Journal.Metrics, func(m ledger.Metric) bool {
		return m.Resource == resource && m.Namespace+"/"+m.Name == namespace+"/"+name && !m.Restated
	}), nil
}

// needMetric skips unless the metric is recorded. What the host sees of a handler always is.
func (o *Outcome) needMetric(namespace, name string) {
	o.t.Helper()
	if o.noMetrics != "" && !signals.Measured(namespace, name) {
		o.t.Skip(o.noMetrics)
	}
}

// HaveMetric succeeds when a metric, named as for Outcome.Metric, adds up to a number or to
// something that satisfies a matcher.
func HaveMetric(resource, name string, sum any) types.GomegaMatcher {
	return haveStatistic("sum", Series.Sum, resource, name, sum)
}

// HaveMetricPeak is HaveMetric for the highest data point, which suits an age or a backlog.
func HaveMetricPeak(resource, name string, peak any) types.GomegaMatcher {
	return haveStatistic("peak", Series.Peak, resource, name, peak)
}

func haveStatistic(statistic string, of func(Series) float64, resource, name string, want any) types.GomegaMatcher {
	wanted, ok := want.(types.GomegaMatcher)
	if !ok {
		wanted = gomega.BeNumerically("==", want)
	}
	return matchOutcome(fmt.Sprintf("match the %s of %s for %s", statistic, name, resource), func(o *Outcome) (matchResult, error) {
		series, err := o.metric(resource, name)
		if err != nil {
			return matchResult{}, err
		}
		value := of(series)
		matched, err := wanted.Match(value)
		if err != nil {
			return matchResult{}, misuse("%w", err)
		}
		detail := wanted.FailureMessage
		if matched {
			detail = wanted.NegatedFailureMessage
		}
		return matchResult{matched: matched, found: fmt.Sprintf("it is %v:\n%s", value, detail(value))}, nil
	})
}

// AlarmChange is an alarm entering the state OK, ALARM or INSUFFICIENT_DATA.
type AlarmChange struct {
	At    time.Time
	State string
}

// Alarm returns the changes of one of the stack's alarms, up to the end of the period in which the
// outcome was taken.
func (o *Outcome) Alarm(id string) []AlarmChange {
	o.t.Helper()
	changes, err := o.alarm(id)
	o.t.must(err)
	return changes
}

func (o *Outcome) alarm(id string) ([]AlarmChange, error) {
	o.t.Helper()
	i := slices.IndexFunc(o.stack.Alarms, func(a stack.Alarm) bool { return a.ID == id })
	if i < 0 {
		return nil, misuse("the stack has no alarm %q", id)
	}
	alarm := o.stack.Alarms[i]
	if alarm.Unsupported != "" {
		return nil, misuse("the alarm %s cannot be evaluated: %s", id, alarm.Unsupported)
	}
	o.needMetric(alarm.Namespace, alarm.Metric)
	var changes []AlarmChange
	for _, change := range signals.Alarms(o.stack, o.Journal, o.Journal.End.Add(alarm.Period)) {
		if change.Alarm == id {
			changes = append(changes, AlarmChange{change.At, change.State})
		}
	}
	return changes, nil
}

// HaveFiredAlarm succeeds when one of the stack's alarms entered the state ALARM.
func HaveFiredAlarm(id string) types.GomegaMatcher {
	return matchOutcome("fire the alarm "+id, func(o *Outcome) (matchResult, error) {
		changes, err := o.alarm(id)
		for _, change := range changes {
			if change.State == "ALARM" {
				return matchResult{matched: true, found: fmt.Sprintf("it fired after %s", change.At.Sub(o.Journal.Start))}, nil
			}
		}
		return matchResult{found: "it never fired"}, err
	})
}
