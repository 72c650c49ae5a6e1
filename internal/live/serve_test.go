package live

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/drill/builtin"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

func (r *rig) sqs() *sqs.Client {
	return sqs.New(sqs.Options{Region: stack.Region, BaseEndpoint: &r.endpoint, Credentials: credentials.NewStaticCredentialsProvider("local", "local", "")})
}

func (r *rig) createQueue(attributes map[string]string) *string {
	created, err := r.sqs().CreateQueue(r.t.Context(), &sqs.CreateQueueInput{QueueName: aws.String("jobs"), Attributes: attributes})
	r.Expect(err).NotTo(HaveOccurred())
	return created.QueueUrl
}

func TestAnEmptyStackRunsItsClockAtSpeed(t *testing.T) {
	t.Parallel()
	before, r, ctx := time.Now(), serveStack(t, stack.App{}, 100), t.Context()
	r.Expect(r.stage.began).To(BeTemporally(">=", before.Truncate(time.Second)))
	queue := r.createQueue(map[string]string{"VisibilityTimeout": "300"})
	r.Expect(*queue).To(HavePrefix(r.endpoint))
	r.Expect(r.sqs().SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: queue, MessageBody: aws.String("x")})).Error().To(Succeed())
	for _, step := range []struct {
		realTime time.Duration
		messages int
	}{{0, 1}, {2990 * time.Millisecond, 0}, {10 * time.Millisecond, 1}} {
		r.pass(step.realTime)
		r.Expect(r.sqs().ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: queue})).To(HaveField("Messages", HaveLen(step.messages)))
	}
	r.Expect(r.call("local", "monitoring", "ListMetrics", `{"Dimensions": [{"Name": "QueueName", "Value": "jobs"}]}`)).To(HaveKeyWithValue("Metrics", HaveLen(6)))
}

func TestALongPollWaitsForAMessage(t *testing.T) {
	for name, wait := range map[string]int32{"by the call": 20, "by the queue": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, ctx := serveStack(t, stack.App{}, 1), t.Context()
			attributes := map[string]string{"DelaySeconds": "60"}
			if wait == 0 {
				attributes["ReceiveMessageWaitTimeSeconds"] = "20"
			}
			queue := r.createQueue(attributes)
			r.Expect(r.sqs().SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: queue, MessageBody: aws.String("x")})).Error().To(Succeed())
			// The delay can end only by many turns of the clock, so the first look finds nothing.
			r.stage.with(func() {
				r.stage.wall = func() time.Time { return time.Unix(0, r.passed.Add(int64(5*time.Second))) }
			})
			r.Expect(r.sqs().ReceiveMessage(ctx, &sqs.ReceiveMessageInput{QueueUrl: queue, WaitTimeSeconds: wait})).To(HaveField("Messages", HaveLen(1)))
		})
	}
}

func builtinApp(t *testing.T) stack.App {
	app, err := builtin.App("poison-snowball")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return app
}

func TestAServedStackRunsItsHandlers(t *testing.T) {
	t.Parallel()
	r := serveStack(t, builtinApp(t), 1)
	r.Expect(r.sqs().SendMessage(t.Context(), &sqs.SendMessageInput{
		QueueUrl: aws.String(r.endpoint + "/000000000000/payments"), MessageBody: aws.String(`{"paymentId": "p", "account": "a", "amount": 12.5}`),
	})).Error().To(Succeed())
	r.pass(time.Second)
	r.Expect(plain.Text(r.call("local", "dynamodb", "GetItem", `{"TableName": "ledger", "Key": {"id": {"S": "account#a"}}}`), "Item.balance.N")).To(Equal("12.5"))
	r.Expect(r.call("local", "logs", "FilterLogEvents", `{"logGroupName": "/aws/lambda/book", "filterPattern": "booked"}`)).To(HaveKeyWithValue("events", HaveLen(1)))

	r.Expect(r.send(http.MethodGet, "/", "", signed("local", "s3"))).To(And(HaveField("Status", 400), HaveField("Body", ContainSubstring("does not support s3"))))
	r.Expect(r.send(http.MethodGet, "/?Action=GetCallerIdentity", "", signed("local", "sts")).Body).To(ContainSubstring(stack.Account))
	r.Expect(r.send(http.MethodPost, "/pause", "", nil).Status).To(Equal(http.StatusBadRequest))
	r.Expect(r.send(http.MethodPost, "/", strings.Repeat(" ", plain.MaxBody+1), nil).Status).To(Equal(http.StatusRequestEntityTooLarge))
	r.interrupt()
	r.Expect(r.wait()).To(Succeed())
}

func TestAHandlerThatCannotRunEndsServingWithItsReason(t *testing.T) {
	t.Parallel()
	app := builtinApp(t)
	app.Stack.Functions[0].Code = stack.Code{Unavailable: "it is in S3"}
	r := serveStack(t, app, 1)
	r.call("local", "sqs", "SendMessage", `{"QueueUrl": "`+r.endpoint+`/000000000000/payments", "MessageBody": "x"}`)
	r.pass(time.Second)
	r.Expect(r.wait()).To(MatchError(ContainSubstring("it is in S3")))
}
