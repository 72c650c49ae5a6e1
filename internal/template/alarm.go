package template

import (
	"cmp"
	"strconv"

	"github.com/aftermath/aftermath/stack"
)

// buildAlarm never fails: an alarm does not carry work, so one that cannot be read is only unsupported.
func buildAlarm(p props) {
	a := &stack.Alarm{Resource: p.base()}
	p.built = a
	metric, statistic := p, p
	queries := p.each("Metrics")
	// Even for metric math, the first metric tells what the alarm watches.
	for _, query := range queries {
		if stat := query.in("MetricStat"); stat.present() {
			metric, statistic = stat.in("Metric"), stat
			break
		}
	}
	a.Namespace, a.Metric = metric.text("Namespace"), metric.text("MetricName")
	for _, dimension := range metric.each("Dimensions") {
		if a.Dimensions == nil {
			a.Dimensions = map[string]string{}
		}
		a.Dimensions[dimension.text("Name")] = dimension.text("Value")
	}
	a.Statistic = statistic.first("Statistic", "ExtendedStatistic", "Stat").Scalar()
	a.Period = statistic.seconds(&a.Resource, "Period", 0)
	a.EvaluationPeriods = p.number(&a.Resource, "EvaluationPeriods", 1)
	a.DatapointsToAlarm = p.number(&a.Resource, "DatapointsToAlarm", 0)
	a.Comparison = p.text("ComparisonOperator")
	a.TreatMissingData = cmp.Or(p.text("TreatMissingData"), "missing")

	threshold := p.get("Threshold")
	switch {
	case len(queries) > 1 || len(queries) == 1 && queries[0].node.Get("Expression") != nil:
		a.Unsupported = "it uses metric math"
	case p.trace.err != nil:
		a.Unsupported = p.trace.err.Error()
	case !threshold.IsDecimal() || isInvented(threshold) || len(a.Assumed) > 0 || a.Period <= 0:
		a.Unsupported = "the template does not give its threshold or periods"
	default:
		var err error
		if a.Threshold, err = strconv.ParseFloat(threshold.Text, 64); err != nil {
			a.Threshold, a.Unsupported = 0, "its threshold is out of range"
		}
	}
	p.trace.err = nil
}
