package tap_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	. "github.com/onsi/gomega"

	"github.com/aftermath/aftermath/internal/tap"
	"github.com/aftermath/aftermath/ledger"
)

func only(_ any, err error) error { return err }

// SDK-5
func TestSDKsRetryAllButARefusal(t *testing.T) {
	r := newRig(t, shop())
	config := r.config()
	for name, call := range map[string]func() error{
		"dynamodb": func() error {
			return only(dynamodb.NewFromConfig(config).Scan(r.ctx, &dynamodb.ScanInput{TableName: new("orders")}))
		},
		"sqs":    func() error { return only(sqs.NewFromConfig(config).ListQueues(r.ctx, nil)) },
		"sns":    func() error { return only(sns.NewFromConfig(config).ListTopics(r.ctx, nil)) },
		"events": func() error { return only(eventbridge.NewFromConfig(config).ListRules(r.ctx, nil)) },
		"lambda": func() error {
			return only(lambda.NewFromConfig(config).Invoke(r.ctx, &lambda.InvokeInput{FunctionName: new("a")}))
		},
		"s3":  func() error { return only(s3.NewFromConfig(config).ListBuckets(r.ctx, nil)) },
		"sts": func() error { return only(sts.NewFromConfig(config).GetCallerIdentity(r.ctx, nil)) },
	} {
		for failure, attempts := range map[tap.Failure]int{tap.Refusal: 1, tap.Unavailable: 3, tap.Throttling: 3} {
			r.play(func(c *tap.Call) tap.Response { return c.Fail(failure) })
			err := call()
			r.Expect(len(r.seen())).To(Equal(attempts), "%s: %v", name, err)
			r.Expect(errorCode(err)).To(Equal(r.last().Error), name)
			r.Expect(retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err) == aws.TrueTernary).To(Equal(failure == tap.Throttling), name)
			r.Expect(r.outcomes()).To(outcomes(ledger.Faulted))
		}
		r.play(nil)
		r.Expect(call()).To(Succeed(), name)
	}
}

func TestPlainHTTPFailures(t *testing.T) {
	r := newRig(t, shop())
	for failure, want := range map[tap.Failure]int{tap.Refusal: 503, tap.Unavailable: 503, tap.Throttling: 429} {
		r.play(func(c *tap.Call) tap.Response { return c.Fail(failure) })
		status, _ := r.send("POST", api, "")
		r.Expect(status).To(Equal(want))
		r.Expect(r.last().Status).To(Equal(want))
	}
}

func TestALostReplyHasLanded(t *testing.T) {
	r := newRig(t, shop())
	r.play(func(c *tap.Call) tap.Response {
		c.Apply(tap.Options{})
		return c.Fail(tap.Unavailable)
	})
	_, err := sqs.NewFromConfig(r.config()).SendMessage(r.ctx, &sqs.SendMessageInput{QueueUrl: new(foreignQueue + "jobs"), MessageBody: new("x")})
	r.Expect(err).To(HaveOccurred())
	r.Expect(r.outcomes()).To(outcomes(ledger.Landed))
	r.Expect(r.jobs()).To(HaveLen(3))
}
