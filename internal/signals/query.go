package signals

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// Series names a metric as CloudWatch does.
type Series struct {
	Namespace, Metric string
	Dimensions        map[string]string
}

// Period holds the values of a series from Start on.
type Period struct {
	Start  time.Time
	values []float64
}

// Statistic summarises the period by a statistic that is Modelled.
func (p Period) Statistic(name string) float64 { return statistic(name)(p.values) }

// Unknowable is Unsupported for a backend that may publish only some metrics.
func Unknowable(s stack.Stack, a stack.Alarm, partialMetrics bool) string {
	if partialMetrics && !Measured(a.Namespace, a.Metric) {
		return "this backend does not publish " + a.Metric
	}
	return Unsupported(s, a)
}

// Modelled reports whether a statistic, such as Sum or p99, can be worked out.
func Modelled(name string) bool { return statistic(name) != nil }

// Measured reports whether the engine itself records a metric, so that every backend has it.
func Measured(namespace, metric string) bool {
	return !strings.HasPrefix(namespace, "AWS/") || namespace == "AWS/Lambda" && slices.Contains([]string{"Invocations", "Errors", "Duration"}, metric)
}

// Read returns a series' periods that have data, from one time up to another, oldest first.
func Read(s stack.Stack, j *ledger.Journal, series Series, from, until time.Time, period time.Duration) (periods []Period) {
	a := stack.Alarm{Namespace: series.Namespace, Metric: series.Metric, Dimensions: series.Dimensions}
	if _, builtIn := services[a.Namespace]; builtIn {
		if _, found := watched(s, a); !found || !slices.Contains(Names(a.Namespace), a.Metric) {
			return nil
		}
	}
	for _, one := range readings(s, a, j, j.Start, j.End) {
		if one.at.Before(from) || !one.at.Before(until) {
			continue
		}
		start := from.Add(one.at.Sub(from) / period * period)
		if len(periods) == 0 || !periods[len(periods)-1].Start.Equal(start) {
			periods = append(periods, Period{Start: start})
		}
		last := &periods[len(periods)-1]
		last.values = append(last.values, one.value)
	}
	return periods
}

// List returns the series that have data, in the order in which they first had any.
func List(s stack.Stack, j *ledger.Journal) (all []Series) {
	names := map[string]string{}
	for _, q := range s.Queues {
		names[q.ID] = q.Name
	}
	for _, f := range s.Functions {
		names[f.ID] = f.Name
	}
	for _, r := range s.Rules {
		names[r.ID] = r.Name
	}
	for _, t := range s.Topics {
		names[t.ID] = t.Name
	}
	seen := map[metricName][]map[string]string{}
	add := func(one Series) {
		key := metricName{one.Namespace, one.Metric}
		if !slices.ContainsFunc(seen[key], func(d map[string]string) bool { return maps.Equal(d, one.Dimensions) }) {
			seen[key], all = append(seen[key], one.Dimensions), append(all, one)
		}
	}
	// SQS reports on a queue even while nothing happens to it.
	sqs := services["AWS/SQS"]
	for _, q := range s.Queues {
		for _, metric := range Names("AWS/SQS") {
			add(Series{"AWS/SQS", metric, map[string]string{sqs.dimension: q.Name}})
		}
	}
	for _, m := range j.Metrics {
		if src, builtIn := services[m.Namespace]; !builtIn {
			add(Series{m.Namespace, m.Name, m.Dimensions})
		} else if name := names[m.Resource]; name != "" {
			add(Series{m.Namespace, m.Name, map[string]string{src.dimension: name}})
		}
	}
	return all
}

// metricName names a metric, whatever its dimensions.
type metricName struct{ namespace, name string }
