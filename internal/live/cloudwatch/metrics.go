package cloudwatch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/signals"
)

func seriesOf(metric any) signals.Series {
	s := signals.Series{Namespace: plain.Text(metric, "Namespace"), Metric: plain.Text(metric, "MetricName"), Dimensions: map[string]string{}}
	for _, d := range plain.List(metric, "Dimensions") {
		s.Dimensions[plain.Text(d, "Name")] = plain.Text(d, "Value")
	}
	return s
}

func dimensionList(dimensions map[string]string) (list []any) {
	for _, name := range slices.Sorted(maps.Keys(dimensions)) {
		list = append(list, object{"Name": name, "Value": dimensions[name]})
	}
	return list
}

// unpublished says why a backend has no data for a metric, so that its silence is not read as zero.
func (r reader) unpublished(s signals.Series) error {
	if r.journal.PartialMetrics && !signals.Measured(s.Namespace, s.Metric) {
		return unsupported("%s %s on this backend, which does not publish it", s.Namespace, s.Metric)
	}
	return nil
}

func (r reader) listMetrics() (object, error) {
	var metrics []any
	filter := seriesOf(r.input).Dimensions
	for _, s := range signals.List(r.stack, r.journal) {
		matches := r.wanted("Namespace", s.Namespace) && r.wanted("MetricName", s.Metric) && r.unpublished(s) == nil
		for name, value := range filter {
			has, ok := s.Dimensions[name]
			matches = matches && ok && (value == "" || value == has)
		}
		if matches {
			metrics = append(metrics, object{"Namespace": s.Namespace, "MetricName": s.Metric, "Dimensions": dimensionList(s.Dimensions)})
		}
	}
	return object{"Metrics": metrics}, nil
}

// periods reads a metric over the call's StartTime and EndTime.
func (r reader) periods(metric, period any, statistics []any) ([]signals.Period, error) {
	from, hasFrom := instant(r.input["StartTime"])
	until, hasUntil := instant(r.input["EndTime"])
	seconds, _ := number(period)
	switch {
	case !hasFrom || !hasUntil || !from.Before(until):
		return nil, errors.New("the parameter StartTime must be less than the parameter EndTime")
	case !(seconds >= 1 && seconds < 1<<31):
		return nil, errors.New("the parameter Period must be a whole number of seconds")
	case len(statistics) == 0:
		return nil, errors.New("at least one statistic is required")
	}
	for _, name := range statistics {
		if !signals.Modelled(fmt.Sprint(name)) {
			return nil, unsupported("the statistic %v", name)
		}
	}
	series := seriesOf(metric)
	if err := r.unpublished(series); err != nil {
		return nil, err
	}
	// CloudWatch rounds the start down to a whole minute.
	from, step := from.Truncate(time.Minute), time.Duration(seconds)*time.Second
	return signals.Read(r.stack, r.journal, series, from, until, step), nil
}

func unitOf(s signals.Series) string {
	switch {
	case !strings.HasPrefix(s.Namespace, "AWS/"):
		return "None"
	case s.Metric == "Duration" || s.Metric == "AsyncEventAge" || s.Metric == "IteratorAge":
		return "Milliseconds"
	case s.Metric == "ApproximateAgeOfOldestMessage":
		return "Seconds"
	}
	return "Count"
}

func (r reader) getMetricStatistics() (object, error) {
	simple, extended := plain.List(r.input, "Statistics"), plain.List(r.input, "ExtendedStatistics")
	periods, err := r.periods(r.input, r.input["Period"], slices.Concat(simple, extended))
	var points []any
	for _, p := range periods {
		point := object{"Timestamp": p.Start, "Unit": unitOf(seriesOf(r.input))}
		for _, name := range simple {
			point[fmt.Sprint(name)] = decimal(p.Statistic(fmt.Sprint(name)))
		}
		if len(extended) > 0 {
			point["ExtendedStatistics"] = percentiles(p, extended)
		}
		points = append(points, point)
	}
	return object{"Label": plain.Text(r.input, "MetricName"), "Datapoints": points}, err
}

func percentiles(p signals.Period, names []any) object {
	values := object{}
	for _, name := range names {
		values[fmt.Sprint(name)] = decimal(p.Statistic(fmt.Sprint(name)))
	}
	return values
}

func (r reader) getMetricData() (object, error) {
	var results []any
	for _, query := range plain.List(r.input, "MetricDataQueries") {
		if plain.At(query, "Expression") != nil {
			return nil, unsupported("metric math")
		}
		metric, statistic := plain.At(query, "MetricStat.Metric"), plain.Text(query, "MetricStat.Stat")
		periods, err := r.periods(metric, plain.At(query, "MetricStat.Period"), []any{statistic})
		if err != nil {
			return nil, err
		}
		if r.input["ScanBy"] != "TimestampAscending" {
			slices.Reverse(periods)
		}
		var times, values []any
		for _, p := range periods {
			times, values = append(times, p.Start), append(values, decimal(p.Statistic(statistic)))
		}
		if fmt.Sprint(plain.At(query, "ReturnData")) != "false" {
			results = append(results, object{
				"Id": plain.Text(query, "Id"), "Label": cmp.Or(plain.Text(query, "Label"), plain.Text(metric, "MetricName")),
				"Timestamps": times, "Values": values, "StatusCode": "Complete",
			})
		}
	}
	return object{"MetricDataResults": results}, nil
}
