// Package cloudwatch answers the reads of CloudWatch and CloudWatch Logs from a run's journal.
package cloudwatch

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

type object = plain.Object

// reader answers one call.
type reader struct {
	stack   stack.Stack
	journal *ledger.Journal
	input   object
}

// operation lists the parameters that it heeds. Any other is refused, and not ignored.
type operation struct {
	run        func(reader) (object, error)
	parameters string
}

var operations = map[string]operation{
	"cloudwatch:ListMetrics":          {reader.listMetrics, "Namespace MetricName Dimensions"},
	"cloudwatch:GetMetricStatistics":  {reader.getMetricStatistics, "Namespace MetricName Dimensions StartTime EndTime Period Statistics ExtendedStatistics"},
	"cloudwatch:GetMetricData":        {reader.getMetricData, "MetricDataQueries StartTime EndTime ScanBy"},
	"cloudwatch:DescribeAlarms":       {reader.describeAlarms, "AlarmNames AlarmNamePrefix StateValue MaxRecords NextToken"},
	"cloudwatch:DescribeAlarmHistory": {reader.describeAlarmHistory, "AlarmName HistoryItemType StartDate EndDate ScanBy MaxRecords NextToken"},
	"logs:DescribeLogGroups":          {reader.describeLogGroups, "logGroupNamePrefix limit nextToken"},
	"logs:DescribeLogStreams":         {reader.describeLogStreams, "logGroupName logStreamNamePrefix orderBy descending limit"},
	"logs:FilterLogEvents":            {reader.filterLogEvents, "logGroupName logStreamNames logStreamNamePrefix startTime endTime filterPattern interleaved limit nextToken"},
	"logs:GetLogEvents":               {reader.getLogEvents, "logGroupName logStreamName startTime endTime startFromHead limit nextToken"},
}

// apiError is an error with AWS's code for it.
type apiError struct{ code, message string }

func (e *apiError) Error() string { return e.message }

func unsupported(format string, args ...any) error {
	return &apiError{"UnsupportedOperation", "Aftermath does not support " + fmt.Sprintf(format, args...) + "."}
}

// Answer answers a call to either service, as of the end of the journal.
func Answer(call *wire.Call, s stack.Stack, j *ledger.Journal) wire.Response {
	output, err := reader{withCreatedQueues(s, j), j, call.Input()}.read(call.Service + ":" + call.Operation)
	if err == nil {
		return call.Answer(output)
	}
	code := map[string]string{"cloudwatch": "InvalidParameterValue", "logs": "InvalidParameterException"}[call.Service]
	if known, ok := errors.AsType[*apiError](err); ok {
		code = known.code
	}
	return call.Error(http.StatusBadRequest, code, err.Error())
}

func (r reader) read(name string) (object, error) {
	op, ok := operations[name]
	if !ok {
		return nil, unsupported("%s", name)
	}
	for _, parameter := range slices.Sorted(maps.Keys(r.input)) {
		if !slices.Contains(strings.Fields(op.parameters), parameter) {
			return nil, unsupported("the parameter %s of %s", parameter, name)
		}
	}
	return op.run(r)
}

// withCreatedQueues adds the queues that were made through the API, whose logical id is their name.
func withCreatedQueues(s stack.Stack, j *ledger.Journal) stack.Stack {
	s.Queues = slices.Clip(s.Queues)
	for _, m := range j.Metrics {
		if m.Namespace == "AWS/SQS" && s.Queue(m.Resource) == nil {
			s.Queues = append(s.Queues, stack.Queue{Resource: stack.Resource{ID: m.Resource, Name: m.Resource}})
		}
	}
	return s
}

// number reads a number, which the query protocol sends as text.
func number(value any) (float64, bool) {
	n, err := strconv.ParseFloat(fmt.Sprint(value), 64)
	return n, err == nil
}

// instant reads a time, which the query protocol sends in ISO 8601 and the others in epoch seconds.
func instant(value any) (time.Time, bool) {
	if seconds, ok := number(value); ok {
		return time.UnixMilli(int64(seconds * 1000)).UTC(), true
	}
	t, err := time.Parse(time.RFC3339, fmt.Sprint(value))
	return t, err == nil
}

func decimal(value float64) json.Number { return json.Number(strconv.FormatFloat(value, 'f', -1, 64)) }

// page cuts a list by the call's limit and token, and puts it in an answer under key.
func (r reader) page(key string, all []any, limitName, tokenName string, most int) (object, error) {
	from, limit := 0, most
	if token, given := r.input[tokenName]; given {
		var err error
		if from, err = strconv.Atoi(fmt.Sprint(token)); err != nil || from < 0 {
			return nil, fmt.Errorf("the %s is not valid", tokenName)
		}
	}
	if n, given := number(r.input[limitName]); given {
		if !(n >= 1 && n <= float64(most)) {
			return nil, fmt.Errorf("%s must be between 1 and %d", limitName, most)
		}
		limit = int(n)
	}
	from = min(from, len(all))
	to := min(from+limit, len(all))
	answer := object{key: all[from:to]}
	if to < len(all) {
		answer[tokenName] = strconv.Itoa(to)
	}
	return answer, nil
}

// wanted is true when a parameter is absent or has that value.
func (r reader) wanted(parameter, value string) bool {
	asked, given := r.input[parameter]
	return !given || asked == value
}
