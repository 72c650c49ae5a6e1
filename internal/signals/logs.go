// Package signals works out what CloudWatch would have shown during a run: the metrics in a
// handler's logs, and the states of the stack's alarms.
package signals

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/aftermath/aftermath/ledger"
)

// The limits of Embedded Metric Format (MET-8).
const (
	maxValues     = 100
	maxMetrics    = 100
	maxDimensions = 30
)

type directive struct {
	Namespace  string
	Dimensions [][]string
	Metrics    []struct{ Name string }
}

// FromLogs returns the metrics in the lines that are in Embedded Metric Format (MET-7, MET-8). Like
// CloudWatch, it takes nothing from a line that breaks the format. The metrics are stamped at, not
// with their own Timestamp, which is only as good as the handler's clock.
func FromLogs(function string, at time.Time, lines []string) []ledger.Metric {
	var all []ledger.Metric
	for _, line := range lines {
		if strings.Contains(line, `"_aws"`) {
			all = append(all, fromLine(ledger.Metric{At: at, Resource: function}, line)...)
		}
	}
	return all
}

func fromLine(stamp ledger.Metric, line string) []ledger.Metric {
	var root map[string]json.RawMessage
	var header struct {
		Timestamp         *float64
		CloudWatchMetrics []directive
	}
	if json.Unmarshal([]byte(line), &root) != nil || json.Unmarshal(root["_aws"], &header) != nil || header.Timestamp == nil {
		return nil
	}
	var all []ledger.Metric
	stated := map[metricName]bool{}
	for _, d := range header.CloudWatchMetrics {
		series, ok := d.series(root)
		if !ok || d.Namespace == "" || len(d.Metrics) > maxMetrics {
			return nil
		}
		for _, metric := range d.Metrics {
			values, ok := numbers(root[metric.Name])
			if !ok {
				return nil
			}
			name := metricName{d.Namespace, metric.Name}
			for _, dimensions := range series {
				stamp.Restated, stated[name] = stated[name], true
				for _, value := range values {
					m := stamp
					m.Namespace, m.Name, m.Dimensions, m.Value = d.Namespace, metric.Name, dimensions, value
					all = append(all, m)
				}
			}
		}
	}
	return all
}

// series gives the dimensions of each series that the directive writes to.
func (d directive) series(root map[string]json.RawMessage) ([]map[string]string, bool) {
	all := make([]map[string]string, max(len(d.Dimensions), 1))
	for i, keys := range d.Dimensions {
		if len(keys) > maxDimensions {
			return nil, false
		}
		for _, key := range keys {
			var value string
			if json.Unmarshal(root[key], &value) != nil || value == "" {
				return nil, false
			}
			if all[i] == nil {
				all[i] = map[string]string{}
			}
			all[i][key] = value
		}
	}
	return all, true
}

func numbers(member json.RawMessage) ([]float64, bool) {
	var one *float64
	if json.Unmarshal(member, &one) == nil && one != nil {
		return []float64{*one}, true
	}
	var many []float64
	err := json.Unmarshal(member, &many)
	return many, err == nil && many != nil && len(many) <= maxValues
}
