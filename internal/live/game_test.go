package live

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/internal/embedded"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
)

const arn = "arn:aws:%s:us-east-1:000000000000:%s"

func TestTheClockKeepsItsSpeedAndPauses(t *testing.T) {
	t.Parallel()
	r := playLive(t, "zero-concurrency")
	r.pass(time.Second)
	r.Expect(r.state().Clock).To(Equal("0:01:00"))
	r.must("pause")
	r.pass(time.Second)
	r.must("skip", "by", "30s")
	r.must("speed", "speed", "5")
	r.must("resume")
	r.pass(time.Second)
	r.Expect(r.state().Clock).To(Equal("0:01:35"))
	r.pass(8 * time.Hour)
	r.Expect(r.state().Clock).To(Equal("0:06:35"), "a machine that slept does not end the drill")
}

func TestABadControlIsRefusedAndTheDrillGoesOn(t *testing.T) {
	t.Parallel()
	r := playLive(t, "zero-concurrency")
	for control, cause := range map[string]string{
		"skip by 5": "with its unit", "skip by -5m": "with its unit", "skip by 25h": "at most 24h", "speed speed NaN": "above 0", "speed speed 3601": "at most 3600",
		"step index 3": "no step 4", "step index x": "whole number", "inject": `"kind"`, "inject kind storm": "no fault",
		"inject kind outage at 5m": "starts now", "inject kind outage resource Leger": `did you mean "Ledger"`,
	} {
		words := strings.Fields(control)
		r.Expect(r.control(words[0], words[1:]...)).To(And(HaveField("Status", http.StatusBadRequest), HaveField("Body", ContainSubstring(cause))), control)
	}
	r.Expect(r.state()).To(And(HaveField("Over", false), HaveField("Clock", "0:00:00"), HaveField("Speed", 60.0)))
}

func TestOtherOriginsAreKeptOut(t *testing.T) {
	t.Parallel()
	r := playLive(t, "zero-concurrency")
	const purge = "/?Action=PurgeQueue&QueueUrl=book-failures&X-Amz-Credential=x/20000101/us-east-1/sqs/aws4_request"
	for _, header := range []map[string]string{
		{"Origin": "https://elsewhere.example"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"},
		{"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}, {"Host": "rebound.example"}, {"Host": "localhost.example:80"},
	} {
		for path, method := range map[string]string{"/": http.MethodGet, "/state": http.MethodGet, "/stop": http.MethodPost, purge: http.MethodGet} {
			r.Expect(r.send(method, path, "", header).Status).To(Equal(http.StatusForbidden), "%s with %v", path, header)
		}
	}
	link := map[string]string{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
	r.Expect(r.send(http.MethodGet, "/", "", link).Status).To(Equal(http.StatusOK))
	r.Expect(r.send(http.MethodGet, purge, "", link).Status).To(Equal(http.StatusForbidden))
	r.Expect(r.send(http.MethodGet, "/stop", "", nil).Status).To(Equal(http.StatusMethodNotAllowed))
	r.Expect(r.send(http.MethodPost, "/pause", "", map[string]string{"Origin": r.endpoint, "Sec-Fetch-Site": "same-origin"}).Status).To(Equal(http.StatusNoContent))
	r.Expect(r.state()).To(And(HaveField("Over", false), HaveField("Board", ContainSubstring("Nothing has happened"))))
}

func TestPlayersReplayAnArchive(t *testing.T) {
	for destination, verdict := range map[string]ledger.Verdict{`, "FilterArns": ["` + fmt.Sprintf(arn, "events", "rule/shop/to-book") + `"]`: ledger.Pass, "": ledger.Fail} {
		t.Run(string(verdict), func(t *testing.T) {
			t.Parallel()
			r := playLive(t, "denied-destination")
			r.must("skip", "by", "45m")
			r.Expect(r.call("oncall", "events", "StartReplay", fmt.Sprintf(
				`{"ReplayName": "r", "EventSourceArn": %q, "EventStartTime": %d, "EventEndTime": %d, "Destination": {"Arn": %q%s}}`,
				fmt.Sprintf(arn, "events", "archive/shop-archive"), r.stage.began.Unix(), r.stage.began.Unix()+1800, fmt.Sprintf(arn, "events", "event-bus/shop"), destination,
			))).To(HaveKeyWithValue("State", "STARTING"))
			r.must("skip", "by", "5m")
			r.Expect(r.call("oncall", "events", "DescribeReplay", `{"ReplayName": "r"}`)).To(HaveKeyWithValue("State", "COMPLETED"))
			report := r.finish()
			r.Expect(report.Verdict).To(Equal(verdict))
			r.Expect(told(report)).To(ConsistOf(HavePrefix("oncall: events start-replay --event-source-arn shop-archive --replay-name r --event-start-time " + r.stage.began.Format(time.RFC3339))))
		})
	}
}

func TestPlayersChangeAMappingAndStartAMoveTask(t *testing.T) {
	t.Parallel()
	r := playLive(t, "blocked-fifo-group")
	const mappings = "/2015-03-31/event-source-mappings/"
	list := plain.DecodeObject([]byte(r.send(http.MethodGet, mappings, "", signed("oncall", "lambda")).Body))
	enable := func(enabled bool) {
		id := plain.Text(plain.List(list, "EventSourceMappings")[0], "UUID")
		r.Expect(r.send(http.MethodPut, mappings+id, fmt.Sprintf(`{"Enabled": %t}`, enabled), signed("oncall", "lambda")).Status).To(Equal(http.StatusAccepted))
	}
	r.must("skip", "by", "55m")
	r.Expect(r.call("AKIAIOSFODNN7EXAMPLE", "sqs", "StartMessageMoveTask", `{"SourceArn": "`+fmt.Sprintf(arn, "sqs", "dead-payments.fifo")+`"}`)).To(HaveKey("TaskHandle"))
	r.must("skip", "by", "6m")
	enable(false)
	r.must("skip", "by", "30m")
	r.Expect(r.state().Board).To(ContainSubstring("the mapping of Payments is still disabled"))
	enable(true)
	report := r.finish()
	r.Expect(report.Reasons).To(BeEmpty())
	r.Expect(told(report)).To(HaveExactElements("a player: sqs start-message-move-task --source-arn dead-payments.fifo", HaveSuffix("--enabled false"), HaveSuffix("--enabled true")))
}

func TestAnEmptyQueueDoesNotCloseADrill(t *testing.T) {
	t.Parallel()
	r := playLive(t, "poison-snowball")
	r.must("skip", "by", "30m")
	r.must("step", "index", "0")
	r.must("skip", "by", "20m")
	queue := `{"QueueUrl": "` + r.endpoint + `/000000000000/dead-payments"`
	message := plain.List(r.call("oncall", "sqs", "ReceiveMessage", queue+"}"), "Messages")[0]
	r.Expect(r.call("oncall", "sqs", "DeleteMessage", queue+`, "ReceiptHandle": "`+plain.Text(message, "ReceiptHandle")+`"}`)).To(BeEmpty())
	r.Expect(r.finish()).To(And(HaveField("Verdict", ledger.Fail), HaveField("Reasons", ContainElement("1 item lost"))))
}

func TestInterruptingRollsBackWhatPlayersSet(t *testing.T) {
	t.Parallel()
	r := playLive(t, "zero-concurrency")
	r.must("skip", "by", "12m")
	r.send(http.MethodPut, "/2017-10-31/functions/book/concurrency", `{"ReservedConcurrentExecutions": 0}`, signed("oncall", "lambda"))
	r.Expect(r.stage.run.Reserved("Book")).To(HaveValue(BeZero()))
	r.interrupt()
	r.Expect(r.wait()).To(Succeed())
	r.Expect(r.stage.game.Report()).To(And(HaveField("Ending", incident.Interrupted), HaveField("Rollback", incident.RolledBack), HaveField("Open", Not(BeEmpty()))))
	r.Expect(r.stage.run.Reserved("Book")).To(BeNil())
	r.Expect(r.stage.run.InForce()).To(BeEmpty())
}

// unmanaged cannot have its resources changed, like LocalStack.
type unmanaged struct{ backend.Backend }

func (unmanaged) Lacks(c backend.Capability) string {
	return map[backend.Capability]string{backend.Management: "it cannot follow changes"}[c]
}

func TestAChangeThatTheBackendCannotFollowIsRefused(t *testing.T) {
	backend.Register("unmanaged", func(context.Context) (backend.Backend, error) { return unmanaged{embedded.New()}, nil })
	e, err := engine.New(t.Context(), engine.Options{Backend: "unmanaged", Day: Today()})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { NewWithT(t).Expect(e.Close()).To(Succeed()) })
	r := playOn(t, e, "poison-snowball")

	r.Expect(r.call("oncall", "sqs", "CreateQueue", `{"QueueName": "spare"}`)).To(HaveKeyWithValue("message", ContainSubstring("it cannot follow changes")))
	r.Expect(r.control("step", "index", "0").Body).To(ContainSubstring("it cannot follow changes"))
	r.Expect(r.call("oncall", "sqs", "ListQueues", `{}`)).To(HaveKeyWithValue("QueueUrls", HaveLen(2)))
	concurrency := func(function string) reply {
		return r.send(http.MethodPut, "/2017-10-31/functions/"+function+"/concurrency", `{"ReservedConcurrentExecutions": 3}`, signed("oncall", "lambda"))
	}
	r.Expect(concurrency("nobody").Status).To(Equal(http.StatusNotFound))
	r.Expect(concurrency("book").Status).To(Equal(http.StatusOK))
	r.Expect(r.send(http.MethodGet, "/2019-09-30/functions/book/concurrency", "", signed("oncall", "lambda")).Body).To(MatchJSON(`{"ReservedConcurrentExecutions": 3}`))
	r.Expect(r.state().Over).To(BeFalse())
}
