package stack

import (
	"fmt"
	"time"
)

// Every stack lives in one made-up account and region.
const (
	Account = "000000000000"
	Region  = "us-east-1"
	// DefaultBus is the id and the name of the bus that every account has.
	DefaultBus = "default"
)

// What AWS uses for a setting that a template leaves out.
const (
	DefaultVisibility    = 30 * time.Second   // SQS-1
	DefaultRetention     = 4 * 24 * time.Hour // SQS-1
	DefaultBatchSize     = 10                 // ESM-4
	DefaultTimeout       = 3 * time.Second    // RT-9
	DefaultAsyncRetries  = 2                  // ASYNC-2
	DefaultAsyncMaxAge   = 6 * time.Hour      // ASYNC-2
	DefaultTargetRetries = 185                // EB-7
	DefaultTargetMaxAge  = 24 * time.Hour     // EB-7
)

func arn(service, resource string) string {
	return fmt.Sprintf("arn:aws:%s:%s:%s:%s", service, Region, Account, resource)
}

// ARN returns the queue's ARN.
func (q Queue) ARN() string { return arn("sqs", q.Name) }

// URL returns the queue's URL. Its host is SQS's own, so that it is the same in every run; the tap
// answers for that host.
func (q Queue) URL() string {
	return fmt.Sprintf("https://sqs.%s.amazonaws.com/%s/%s", Region, Account, q.Name)
}

// ARN returns the function's unqualified ARN.
func (f Function) ARN() string { return arn("lambda", "function:"+f.Name) }

// ARN returns the table's ARN.
func (t Table) ARN() string { return arn("dynamodb", "table/"+t.Name) }

// ARN returns the bucket's ARN.
func (b Bucket) ARN() string { return "arn:aws:s3:::" + b.Name }

// ARN returns the topic's ARN.
func (t Topic) ARN() string { return arn("sns", t.Name) }

// ARN returns the bus's ARN.
func (b Bus) ARN() string { return arn("events", "event-bus/"+b.Name) }

// ARN returns the archive's ARN.
func (a Archive) ARN() string { return arn("events", "archive/"+a.Name) }

// ARN returns the ARN that the rule has on the given bus.
func (r Rule) ARN(on Bus) string {
	if on.Name == DefaultBus {
		return arn("events", "rule/"+r.Name)
	}
	return arn("events", "rule/"+on.Name+"/"+r.Name)
}
