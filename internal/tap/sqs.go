package tap

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/internal/wire"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

const maxQueueMessage = 1 << 20 // SQS-2

func (c *Call) decodeSQS() {
	input := maps.Clone(c.aws.Input())
	given := cmp.Or(plain.Text(input, "QueueUrl"), plain.Text(input, "QueueName"))
	name := lastName(given)
	to := outside(name, given)
	to.inStack = c.world.madeByAPI(outsideQueue(input).ARN())
	for _, q := range c.world.app.Stack.Queues {
		if q.Name == name {
			to = destination{q.ID, []string{name, given}, true, q.FIFO, q.ContentDeduplication, q.DeduplicatePerGroup}
		}
	}
	if to.inStack {
		if input["QueueUrl"] != nil {
			input["QueueUrl"] = outsideQueue(input).URL() // whatever account, region or host the handler has (SDK-7)
		}
		delete(input, "QueueOwnerAWSAccountId")
	}
	// With no queue named, the backend lists its own or words the error.
	to.inStack = to.inStack || given == ""
	to.resource = cmp.Or(to.resource, "sqs")

	operation, many := strings.CutSuffix(c.aws.Operation, "Batch")
	b := batch{to: to, entries: []any{input}, single: !many}
	if many {
		b.entries = plain.List(input, "Entries")
	}
	b.forward = func(kept []int) (Response, plain.Object) {
		if many {
			input["Entries"] = pick(b.entries, kept)
		}
		return c.forwardJSON("AmazonSQS", "1.0", input)
	}
	switch operation {
	case "SendMessage":
		for _, message := range b.entries {
			c.addMessage(to, message, plain.Text(message, "MessageBody"), plain.Object{})
		}
		b.invalid, b.success = to.invalidSQSMessage, to.sentSQSMessage
	case "DeleteMessage", "ChangeMessageVisibility":
		for range b.entries {
			c.add(ledger.Entry{Class: ledger.Bookkeeping, Resource: to.resource, Content: "{}"}, entryDetails{names: to.names})
		}
		b.invalid = func(any) (string, string) { return "", "" }
		b.success = func(any, *receipt) plain.Object { return plain.Object{} }
	default:
		c.decodeAdministration(to, func() Response {
			response, _ := c.forwardJSON("AmazonSQS", "1.0", input)
			return response
		})
		return
	}
	c.Operation, c.singly = "sqs:"+operation, many
	c.ensureEntry(ledger.Bookkeeping, to.resource)
	c.carry = func(options Options) Response { return c.applyBatch(b, options) }
}

func (d destination) invalidSQSMessage(message any) (code, reason string) {
	switch body := plain.Text(message, "MessageBody"); {
	case body == "":
		return "MissingParameter", "The request must contain the parameter MessageBody."
	case len(body) > maxQueueMessage:
		return "InvalidParameterValue", "A message may have at most 1048576 bytes."
	case d.fifo && plain.Text(message, "MessageGroupId") == "":
		return "MissingParameter", "The request must contain the parameter MessageGroupId." // FIFO-1
	}
	return "", ""
}

// sentSQSMessage has the digests that SDKs verify (SQS-20).
func (d destination) sentSQSMessage(message any, r *receipt) plain.Object {
	result := plain.Object{"MessageId": r.id, "MD5OfMessageBody": fmt.Sprintf("%x", md5.Sum([]byte(plain.Text(message, "MessageBody"))))}
	for _, field := range []string{"MessageAttributes", "MessageSystemAttributes"} {
		if attributes, _ := plain.At(message, field).(plain.Object); len(attributes) > 0 {
			result["MD5Of"+field] = wire.AttributesMD5(attributes, readAttribute)
		}
	}
	return d.sequenced(result, r)
}

func outsideQueue(input plain.Object) stack.Queue {
	name := lastName(cmp.Or(plain.Text(input, "QueueUrl"), plain.Text(input, "QueueName")))
	return stack.Queue{Resource: stack.Resource{Name: name}}
}

func answerQueueURL(c *Call, _ *receipt) plain.Object {
	return plain.Object{"QueueUrl": outsideQueue(c.aws.Input()).URL()}
}

func answerQueueAttributes(c *Call, _ *receipt) plain.Object {
	return plain.Object{"Attributes": plain.Object{
		"QueueArn": outsideQueue(c.aws.Input()).ARN(), "VisibilityTimeout": "30", "ApproximateNumberOfMessages": "0",
		"ApproximateNumberOfMessagesNotVisible": "0", "ApproximateNumberOfMessagesDelayed": "0",
	}}
}

func readAttribute(attribute any) (dataType, value string) {
	dataType = plain.Text(attribute, "DataType")
	if strings.HasPrefix(dataType, "Binary") {
		data, _ := base64.StdEncoding.DecodeString(plain.Text(attribute, "BinaryValue"))
		return dataType, string(data)
	}
	return dataType, plain.Text(attribute, "StringValue")
}
