package cloudwatch_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/aws/smithy-go/encoding/cbor"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/live/cloudwatch"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// The run starts at 6000 in epoch seconds. Its function fails twice in the first minute, and succeeds in the third.
var (
	start    = time.Unix(6000, 0).UTC()
	deployed = stack.Stack{
		Functions: []stack.Function{{Resource: stack.Resource{ID: "Book", Name: "book"}}},
		Queues:    []stack.Queue{{Resource: stack.Resource{ID: "Jobs", Name: "jobs"}}},
		Alarms: []stack.Alarm{
			{
				Resource: stack.Resource{ID: "Errors", Name: "errors"}, Namespace: "AWS/Lambda", Metric: "Errors", Dimensions: map[string]string{"FunctionName": "book"},
				Statistic: "Sum", Period: time.Minute, EvaluationPeriods: 1, Comparison: "GreaterThanThreshold", TreatMissingData: "notBreaching",
			},
			{Resource: stack.Resource{ID: "Math", Name: "math"}, Unsupported: "it uses metric math"},
		},
	}
)

func journal() *ledger.Journal {
	j := &ledger.Journal{Start: start, End: start.Add(5 * time.Minute)}
	for i, run := range []struct {
		second, errors float64
		line           string
	}{{1, 1, "ERROR disk full"}, {2, 1, "ERROR timed out"}, {130, 0, "INFO booked"}} {
		at := start.Add(time.Duration(run.second) * time.Second)
		j.Invocations = append(j.Invocations, ledger.Invocation{EndSeq: i + 1, Start: at, End: at, Function: "Book", RequestID: "r", Logs: []string{run.line}})
		j.Metrics = append(j.Metrics,
			ledger.Metric{At: at, Namespace: "AWS/Lambda", Name: "Errors", Resource: "Book", Value: run.errors},
			ledger.Metric{At: at, Namespace: "Shop", Name: "Latency", Resource: "Book", Dimensions: map[string]string{"Stage": "test"}, Value: run.second + 0.5})
	}
	return j
}

func ask(j *ledger.Journal, service, path string, header http.Header, body []byte) wire.Response {
	header.Set("Authorization", "Credential=test/20000101/us-east-1/"+service+"/aws4_request")
	return cloudwatch.Answer(wire.Identify(http.MethodPost, &url.URL{Path: path}, header, body), deployed, j)
}

func askJSON(j *ledger.Journal, service, operation, input string) []byte {
	return ask(j, service, "/", http.Header{"X-Amz-Target": {"Service." + operation}}, []byte(input)).Body
}

const errorsOfBook = `"Namespace": "AWS/Lambda", "MetricName": "Errors", "Dimensions": [{"Name": "FunctionName", "Value": "book"}]`

func TestStatisticsInEachProtocol(t *testing.T) {
	g := NewWithT(t)
	g.Expect(askJSON(journal(), "monitoring", "GetMetricStatistics", `{`+errorsOfBook+`, "StartTime": 6010, "EndTime": 9000, "Period": 60, "Statistics": ["Sum", "SampleCount"]}`)).
		To(MatchJSON(`{"Label": "Errors", "Datapoints": [{"Timestamp": 6000, "Unit": "Count", "Sum": 2, "SampleCount": 2}, {"Timestamp": 6120, "Unit": "Count", "Sum": 0, "SampleCount": 1}]}`))

	form := "Action=GetMetricStatistics&Namespace=Shop&MetricName=Latency&Dimensions.member.1.Name=Stage&Dimensions.member.1.Value=test" +
		"&StartTime=1970-01-01T01:40:00Z&EndTime=1970-01-01T01:41:00Z&Period=60&ExtendedStatistics.member.1=p99"
	g.Expect(string(ask(journal(), "monitoring", "/", http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, []byte(form)).Body)).To(ContainSubstring(
		"<Datapoints><member><ExtendedStatistics><entry><key>p99</key><value>2.5</value></entry></ExtendedStatistics><Timestamp>1970-01-01T01:40:00Z</Timestamp>"))

	answer, err := cbor.Decode(ask(journal(), "monitoring", "/service/GraniteServiceVersion20100801/operation/GetMetricStatistics", http.Header{"Smithy-Protocol": {"rpc-v2-cbor"}},
		cbor.Encode(cbor.Map{
			"Namespace": cbor.String("AWS/Lambda"), "MetricName": cbor.String("Errors"), "Statistics": cbor.List{cbor.String("Average")}, "Period": cbor.Uint(300),
			"StartTime": &cbor.Tag{ID: 1, Value: cbor.Float64(6000)}, "EndTime": &cbor.Tag{ID: 1, Value: cbor.Uint(9000)},
		})).Body)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(answer).To(HaveKeyWithValue("Datapoints", ConsistOf(HaveKeyWithValue("Average", cbor.Float64(2.0/3)))))
}

func TestReads(t *testing.T) {
	const window, group = `"StartTime": 6000, "EndTime": 9000`, `"logGroupName": "/aws/lambda/book"`
	const stream = group + `, "logStreamName": "1970/01/01/[$LATEST]aftermath"`
	for _, c := range []struct{ service, operation, input, list, field, want string }{
		{"monitoring", "ListMetrics", `"Namespace": "Shop"`, "Metrics", "MetricName", "[Latency]"},
		{"monitoring", "ListMetrics", `"Dimensions": [{"Name": "FunctionName"}]`, "Metrics", "MetricName", "[Errors]"},
		{"monitoring", "GetMetricStatistics", `"Namespace": "AWS/SQS", "MetricName": "NumberOfMessagesSent", "Period": 60, "Statistics": ["Sum"], ` + window, "Datapoints", "Sum", "[]"},
		{"monitoring", "GetMetricData", `"MetricDataQueries": [{"Id": "e", "MetricStat": {"Metric": {` + errorsOfBook + `}, "Period": 60, "Stat": "Sum"}}], ` + window, "MetricDataResults", "Values", "[[0 2]]"},
		{"monitoring", "DescribeAlarms", ``, "MetricAlarms", "StateValue", "[OK INSUFFICIENT_DATA]"},
		{"monitoring", "DescribeAlarms", `"AlarmNames": ["math"]`, "MetricAlarms", "StateReason", "[Aftermath cannot evaluate this alarm: it uses metric math]"},
		{"monitoring", "DescribeAlarms", `"MaxRecords": 1, "NextToken": "1"`, "MetricAlarms", "AlarmName", "[math]"},
		{"monitoring", "DescribeAlarmHistory", `"ScanBy": "TimestampAscending", "EndDate": 6060`, "AlarmHistoryItems", "HistorySummary", "[Alarm updated from INSUFFICIENT_DATA to ALARM]"},
		{"logs", "DescribeLogGroups", ``, "logGroups", "logGroupName", "[/aws/lambda/book]"},
		{"logs", "DescribeLogStreams", group, "logStreams", "lastEventTimestamp", "[6130000]"},
		{"logs", "FilterLogEvents", group + `, "filterPattern": "ERROR -disk"`, "events", "message", "[ERROR timed out\n]"},
		{"logs", "FilterLogEvents", group + `, "filterPattern": "?INFO ?\"disk full\""`, "events", "message", "[ERROR disk full\n INFO booked\n]"},
		{"logs", "FilterLogEvents", group + `, "startTime": 6100000, "limit": 2`, "events", "message", "[START RequestId: r Version: $LATEST\n INFO booked\n]"},
		{"logs", "GetLogEvents", stream + `, "limit": 1`, "events", "message", "[REPORT RequestId: r\tDuration: 0.00 ms\n]"},
		{"logs", "GetLogEvents", stream + `, "limit": 1, "nextToken": "f/1"`, "events", "message", "[ERROR disk full\n]"},
	} {
		answer := askJSON(journal(), c.service, c.operation, "{"+c.input+"}")
		var got []any
		for _, entry := range plain.List(plain.DecodeObject(answer), c.list) {
			got = append(got, plain.At(entry, c.field))
		}
		NewWithT(t).Expect(string(answer)).To(ContainSubstring(c.list))
		NewWithT(t).Expect(fmt.Sprint(got)).To(Equal(c.want), "%s %s", c.operation, c.input)
	}
}

func TestWhatCannotBeAnsweredIsRefusedByName(t *testing.T) {
	const rest = `"StartTime": 6000, "EndTime": 9000, "Period": 60, "Statistics": ["Sum"]`
	partial := journal()
	partial.PartialMetrics = true
	for _, c := range []struct{ service, operation, input, want string }{
		{"monitoring", "PutMetricAlarm", ``, "does not support cloudwatch:PutMetricAlarm"},
		{"monitoring", "GetMetricStatistics", rest + `, "Unit": "Count"`, "the parameter Unit"},
		{"monitoring", "GetMetricStatistics", `"StartTime": 2, "EndTime": 1`, "StartTime must be less"},
		{"monitoring", "GetMetricStatistics", `"StartTime": 1, "EndTime": 2, "Period": 0`, "Period must be"},
		{"monitoring", "GetMetricStatistics", `"StartTime": 1, "EndTime": 2, "Period": 60, "ExtendedStatistics": ["tm99"]`, "the statistic tm99"},
		{"monitoring", "GetMetricStatistics", rest + `, "Namespace": "AWS/Lambda", "MetricName": "Throttles"`, "does not publish it"},
		{"monitoring", "GetMetricData", `"MetricDataQueries": [{"Expression": "a/b"}]`, "metric math"},
		{"logs", "FilterLogEvents", `"logGroupName": "/aws/lambda/other"`, "ResourceNotFoundException"},
		{"logs", "FilterLogEvents", `"logGroupName": "/aws/lambda/book", "filterPattern": "{ $.a = 1 }"`, "use terms"},
		{"logs", "FilterLogEvents", `"logGroupName": "/aws/lambda/book", "nextToken": "-1"`, "not valid"},
	} {
		NewWithT(t).Expect(string(askJSON(partial, c.service, c.operation, "{"+c.input+"}"))).To(ContainSubstring(c.want))
	}
}
