package live

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/internal/testenv"
	"github.com/aftermath/aftermath/ledger"
)

// aws runs the real CLI in the environment that the page hands to players, and in no other.
func (r *rig) aws(player string, args ...string) string {
	r.t.Helper()
	command := exec.Command("sh", append([]string{"-c", Environment(r.endpoint, player) + `; exec aws "$@"`, "aws", "--endpoint-url", r.endpoint}, args...)...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_PAGER="}
	var problems strings.Builder
	command.Stderr = &problems
	output, err := command.Output()
	r.Expect(err).NotTo(HaveOccurred(), "aws %s: %s", args, &problems)
	return strings.TrimSpace(string(output))
}

func TestPlayingTheZeroConcurrencyDrillWithTheAWSCLI(t *testing.T) {
	testenv.Dear(t, "starts the aws CLI a dozen times")
	testenv.Need(t, "aws")
	t.Parallel()
	r := playLive(t, "zero-concurrency")
	text := func(query string, args ...string) string {
		return r.aws("scribe", append(args, "--query", query, "--output", "text")...)
	}

	// The outage begins at 0:10.
	r.must("skip", "by", "12m")
	r.Expect(text("MetricAlarms[].AlarmName", "cloudwatch", "describe-alarms", "--state-value", "ALARM")).To(Equal("book-errors"))
	r.Expect(text("Datapoints[].Sum", "cloudwatch", "get-metric-statistics", "--namespace", "AWS/Lambda", "--metric-name", "Errors",
		"--dimensions", "Name=FunctionName,Value=book", "--statistics", "Sum", "--period", "7200",
		"--start-time", r.stage.began.Format(time.RFC3339), "--end-time", r.stage.began.Add(2*time.Hour).Format(time.RFC3339))).To(MatchRegexp(`^6(\.0)?$`))
	r.Expect(text("events[0].message", "logs", "filter-log-events", "--log-group-name", "/aws/lambda/book", "--filter-pattern", "ERROR")).
		To(ContainSubstring("booking pay-0021"))

	r.aws("oncall", "lambda", "put-function-concurrency", "--function-name", "book", "--reserved-concurrent-executions", "0")
	r.must("skip", "by", "1m")
	r.must("end-faults")
	r.aws("oncall", "lambda", "delete-function-concurrency", "--function-name", "book")
	r.must("skip", "by", "50m")
	r.Expect(r.state().Board).To(ContainSubstring("well-formed items in quarantine"), "nothing comes back by itself (CONC-3)")

	queue := text("QueueUrls[0]", "sqs", "list-queues")
	r.Expect(queue).To(Equal(r.endpoint + "/000000000000/book-failures"))
	var received struct {
		Messages []struct{ MessageID, ReceiptHandle, Body string }
	}
	r.Expect(json.Unmarshal([]byte(r.aws("oncall", "sqs", "receive-message", "--queue-url", queue, "--max-number-of-messages", "10", "--output", "json")), &received)).To(Succeed())
	r.Expect(received.Messages).To(HaveLen(2))
	for _, m := range received.Messages {
		var record struct{ RequestPayload json.RawMessage }
		r.Expect(json.Unmarshal([]byte(m.Body), &record)).To(Succeed())
		payload := t.TempDir() + "/payload.json"
		r.Expect(os.WriteFile(payload, record.RequestPayload, 0o600)).To(Succeed())
		r.aws("oncall", "lambda", "invoke", "--function-name", "book", "--invocation-type", "Event", "--payload", "fileb://"+payload, os.DevNull)
		r.aws("oncall", "sqs", "delete-message", "--queue-url", queue, "--receipt-handle="+m.ReceiptHandle)
	}

	report := r.finish()
	r.Expect(report.Reasons).To(BeEmpty())
	r.Expect(report.Verdict).To(Equal(ledger.Pass))
	r.Expect(report.Ledger.Completed).To(Equal(120))
	r.Expect(told(report)).To(Equal([]string{
		"oncall: lambda put-function-concurrency --function-name book --reserved-concurrent-executions 0",
		"the facilitator: end the faults",
		"oncall: lambda delete-function-concurrency --function-name book",
		"oncall: sqs receive-message --queue-url book-failures",
		"oncall: lambda invoke --function-name book",
		"oncall: sqs delete-message --queue-url book-failures",
		"oncall: lambda invoke --function-name book",
		"oncall: sqs delete-message --queue-url book-failures",
	}))
	r.Expect(report.People).To(ContainElements(incident.Person{Name: "oncall", Actions: 6, Reads: 1}, incident.Person{Name: "scribe", Reads: 4}))
	r.Expect(r.stage.run.Journal().Events).To(ContainElement(And(HaveField("Kind", ledger.Step), HaveField("Detail", HavePrefix("oncall: lambda put-function-concurrency")))))
}
