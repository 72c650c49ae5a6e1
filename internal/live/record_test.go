package live

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/backend"
	"github.com/aftermath/aftermath/internal/drill/incident"
	"github.com/aftermath/aftermath/internal/engine"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
	_ "github.com/aftermath/aftermath/localstack"
)

// threeDeadLetters leaves pay-0003 to pay-0005 in book-failures.
const threeDeadLetters = "faults: [{at: 2m, kind: outage, resource: Ledger, for: 6m}]\n"

func afterTheOutage(t *testing.T, e *engine.Engine) *rig {
	r := playScript(t, e, threeDeadLetters)
	r.must("skip", "by", "15m")
	return r
}

// onFailures calls SQS on the failure queue, with more of the input's members if any.
func (r *rig) onFailures(operation string, members ...string) plain.Object {
	r.t.Helper()
	members = append(members, `"QueueUrl": "`+r.endpoint+`/000000000000/book-failures"`)
	return r.call("oncall", "sqs", operation, "{"+strings.Join(members, ", ")+"}")
}

// takeDeadLetters deletes the failure queue's messages, and returns their payments.
func (r *rig) takeDeadLetters() (payments []plain.Object) {
	r.t.Helper()
	for _, m := range plain.List(r.onFailures("ReceiveMessage", `"MaxNumberOfMessages": 10`), "Messages") {
		record := plain.DecodeObject([]byte(plain.Text(m, "Body")))
		payments = append(payments, record["requestPayload"].(plain.Object))
		r.Expect(r.onFailures("DeleteMessage", `"ReceiptHandle": "`+plain.Text(m, "ReceiptHandle")+`"`)).To(BeEmpty())
	}
	r.Expect(payments).To(HaveLen(3))
	return payments
}

func (r *rig) invoke(payment plain.Object) {
	r.t.Helper()
	header := signed("oncall", "lambda")
	header["X-Amz-Invocation-Type"] = "Event"
	answer := r.send(http.MethodPost, "/2015-03-31/functions/book/invocations", plain.Encode(payment), header)
	r.Expect(answer.Status).To(Equal(http.StatusAccepted), answer.Body)
}

func (r *rig) switchOff() {
	r.send(http.MethodPut, "/2017-10-31/functions/book/concurrency", `{"ReservedConcurrentExecutions": 0}`, signed("oncall", "lambda"))
}

func (r *rig) switchOn() {
	r.send(http.MethodDelete, "/2017-10-31/functions/book/concurrency", "", signed("oncall", "lambda"))
}

func (r *rig) stop() *incident.Report {
	r.t.Helper()
	r.must("stop")
	r.Expect(r.wait()).To(Succeed())
	return r.stage.game.Report()
}

func TestTheTimelineFoldsOnlyWhatIsAdjacentAndAlike(t *testing.T) {
	t.Parallel()
	r := playScript(t, shared, "")
	for _, do := range []func(){r.switchOff, r.switchOn, r.switchOff, r.switchOn, r.switchOn} {
		do()
	}
	off, on := HaveSuffix("--reserved-concurrent-executions 0"), "oncall: lambda delete-function-concurrency --function-name book"
	r.Expect(told(r.stop())).To(HaveExactElements(off, on, off, on+" (2 times)"))
}

func TestTimeToActWaitsForAChange(t *testing.T) {
	t.Parallel()
	r := afterTheOutage(t, shared)
	r.onFailures("ReceiveMessage")
	r.Expect(r.call("oncall", "sqs", "PurgeQueue", `{"QueueUrl": "mistyped"}`)).To(HaveKey("message"))
	r.must("skip", "by", "5m")
	r.switchOff()
	var text strings.Builder
	r.Expect(incident.WriteText(&text, r.stop())).To(Succeed())
	r.Expect(text.String()).To(ContainSubstring("time to act: 18m00s"))
}

func TestStopTellsOfALossAndWhoCausedIt(t *testing.T) {
	for summary, lose := range map[string]func(*rig){
		"oncall purged BookFailures":          func(r *rig) { r.onFailures("PurgeQueue") },
		"oncall deleted it from BookFailures": func(r *rig) { r.takeDeadLetters() },
	} {
		t.Run(summary, func(t *testing.T) {
			t.Parallel()
			r := afterTheOutage(t, shared)
			lose(r)
			report := r.stop()
			r.Expect(report.Verdict).To(Equal(ledger.Fail))
			r.Expect(report.Reasons).To(HaveExactElements("the facilitator stopped the drill", MatchRegexp(`^3 items worth \d+ lost$`)))
			r.Expect(report.Findings).To(ContainElement(And(HaveField("Summary", HavePrefix(summary)), HaveField("Items", HaveLen(3)))))
			r.Expect(report.Findings).NotTo(ContainElement(HaveField("Summary", ContainSubstring("AWS"))))
		})
	}
}

func TestStopWithWorkInQuarantineIsInconclusive(t *testing.T) {
	t.Parallel()
	r := afterTheOutage(t, shared)
	r.Expect(r.stop()).To(And(HaveField("Verdict", ledger.Inconclusive), HaveField("Reasons", ContainElement(HaveSuffix("in BookFailures")))))
}

func TestWrongAmountsArePutDownToTheItemsThatHadThem(t *testing.T) {
	for _, amount := range []json.Number{"99999", "7"} {
		t.Run(string(amount), func(t *testing.T) {
			t.Parallel()
			r := afterTheOutage(t, shared)
			for _, payment := range r.takeDeadLetters() {
				payment["amount"] = amount
				r.invoke(payment)
			}
			told := fmt.Sprintf("diverged, in 3 items: oncall sent work again with another amount (pay-0003 with %s for", amount)
			r.Expect(r.finish().Reasons).To(HaveExactElements(HavePrefix("the incident was not closed"), HavePrefix(told)))
		})
	}
}

func TestThePageAgreesWithItselfAboutALoss(t *testing.T) {
	t.Parallel()
	r := afterTheOutage(t, shared)
	payments := r.takeDeadLetters()
	// The handler acknowledges a payment that seems booked, which only reconciliation can see through.
	for _, payment := range payments {
		r.call("oncall", "dynamodb", "PutItem", fmt.Sprintf(`{"TableName": "ledger", "Item": {"id": {"S": "payment#%s"}}}`, payment["paymentId"]))
		r.invoke(payment)
	}
	r.must("skip", "by", "2m")
	r.Expect(r.state().Board).To(MatchRegexp(`3 items worth \d+ lost`))
	r.stage.with(func() { r.Expect(r.stage.game.Report().Ledger.Lost).To(Equal(3)) })
}

func TestAStepIsTakenTwiceOnlyOnPurpose(t *testing.T) {
	t.Parallel()
	r := playScript(t, shared, "recovery: [{note: called the bank}]")
	r.must("step", "index", "0")
	r.Expect(r.control("step", "index", "0").Body).To(ContainSubstring("taken already"))
	r.must("step", "index", "0", "again", "yes")
	r.Expect(told(r.stop())).To(ConsistOf("the facilitator: called the bank (2 times)"))
}

func TestALiveDrillOnLocalStack(t *testing.T) {
	if os.Getenv("AFTERMATH_WITH_LOCALSTACK")+os.Getenv("AFTERMATH_LOCALSTACK_ENDPOINT") == "" {
		t.Skip("needs LocalStack: run under .ci/with-localstack")
	}
	e, err := engine.New(t.Context(), engine.Options{Backend: backend.LocalStack, Day: Today()})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { NewWithT(t).Expect(e.Close()).To(Succeed()) })

	t.Run("a recovery closes it", func(t *testing.T) {
		r := afterTheOutage(t, e)
		r.Expect(r.state().Board).To(ContainSubstring("3 well-formed items in quarantine"))
		r.switchOff()
		r.switchOn()
		for _, payment := range r.takeDeadLetters() {
			r.invoke(payment)
		}
		r.Expect(r.finish()).To(And(HaveField("Reasons", BeEmpty()), HaveField("Verdict", ledger.Pass), HaveField("Ledger.Completed", 10)))
	})
	t.Run("a purge fails it", func(t *testing.T) {
		r := afterTheOutage(t, e)
		r.Expect(r.onFailures("PurgeQueue")).To(BeEmpty())
		r.Expect(r.stop()).To(And(
			HaveField("Reasons", ContainElement(HaveSuffix(" lost"))),
			HaveField("Verdict", ledger.Fail), HaveField("Findings", ContainElement(HaveField("Summary", HavePrefix("oncall purged"))))))
	})
}
