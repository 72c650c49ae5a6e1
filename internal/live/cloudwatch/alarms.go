package cloudwatch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/signals"
	"github.com/aftermath/aftermath/stack"
)

const maxRecords = 100

func nameOf(a stack.Alarm) string { return cmp.Or(a.Name, a.ID) }

// changes evaluates one alarm. One that cannot be evaluated has none, and a reason.
func (r reader) changes(a stack.Alarm) (changes []signals.Transition, unknown string) {
	if unknown = signals.Unknowable(r.stack, a, r.journal.PartialMetrics); unknown != "" {
		return nil, unknown
	}
	only := r.stack
	only.Alarms = []stack.Alarm{a}
	return signals.Alarms(only, r.journal, r.journal.End), ""
}

func (r reader) describeAlarms() (object, error) {
	var alarms []any
	names := plain.List(r.input, "AlarmNames")
	for _, a := range r.stack.Alarms {
		name := nameOf(a)
		if !strings.HasPrefix(name, plain.Text(r.input, "AlarmNamePrefix")) || len(names) > 0 && !slices.Contains(names, any(name)) {
			continue
		}
		if alarm := r.describe(a); r.wanted("StateValue", plain.Text(alarm, "StateValue")) {
			alarms = append(alarms, alarm)
		}
	}
	return r.page("MetricAlarms", alarms, "MaxRecords", "NextToken", maxRecords)
}

func (r reader) describe(a stack.Alarm) object {
	changes, unknown := r.changes(a)
	last := signals.Transition{At: r.journal.Start, State: signals.InsufficientData}
	if len(changes) > 0 {
		last = changes[len(changes)-1]
	}
	reason := map[string]string{
		signals.Alarm:            "Threshold crossed",
		signals.OK:               "Threshold not crossed",
		signals.InsufficientData: "Insufficient data",
	}[last.State]
	if unknown != "" {
		reason = "Aftermath cannot evaluate this alarm: " + unknown
	}
	alarm := object{
		"AlarmName": nameOf(a), "AlarmArn": fmt.Sprintf("arn:aws:cloudwatch:%s:%s:alarm:%s", stack.Region, stack.Account, nameOf(a)),
		"StateValue": last.State, "StateReason": reason, "StateUpdatedTimestamp": last.At,
		"Namespace": a.Namespace, "MetricName": a.Metric, "Dimensions": dimensionList(a.Dimensions),
		"Period": int(a.Period.Seconds()), "EvaluationPeriods": a.EvaluationPeriods, "DatapointsToAlarm": cmp.Or(a.DatapointsToAlarm, a.EvaluationPeriods),
		"Threshold": decimal(a.Threshold), "ComparisonOperator": a.Comparison, "TreatMissingData": cmp.Or(a.TreatMissingData, "missing"),
	}
	if strings.HasPrefix(a.Statistic, "p") {
		alarm["ExtendedStatistic"] = a.Statistic
	} else {
		alarm["Statistic"] = a.Statistic
	}
	return alarm
}

func (r reader) describeAlarmHistory() (object, error) {
	type change struct {
		signals.Transition
		from string
	}
	var all []change
	from, _ := instant(r.input["StartDate"])
	until, bounded := instant(r.input["EndDate"])
	for _, a := range r.stack.Alarms {
		if !r.wanted("AlarmName", nameOf(a)) || !r.wanted("HistoryItemType", "StateUpdate") {
			continue
		}
		changes, _ := r.changes(a)
		state := signals.InsufficientData
		for _, t := range changes {
			if t.Alarm = nameOf(a); !t.At.Before(from) && (!bounded || !t.At.After(until)) {
				all = append(all, change{t, state})
			}
			state = t.State
		}
	}
	slices.SortStableFunc(all, func(a, b change) int { return a.At.Compare(b.At) })
	if r.input["ScanBy"] != "TimestampAscending" {
		slices.Reverse(all)
	}
	var items []any
	for _, c := range all {
		items = append(items, object{
			"AlarmName": c.Alarm, "AlarmType": "MetricAlarm", "Timestamp": c.At, "HistoryItemType": "StateUpdate",
			"HistorySummary": "Alarm updated from " + c.from + " to " + c.State,
		})
	}
	return r.page("AlarmHistoryItems", items, "MaxRecords", "NextToken", maxRecords)
}
