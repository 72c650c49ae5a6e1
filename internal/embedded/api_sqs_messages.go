package embedded

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aftermath/aftermath/stack"
)

const maxLongPoll = 20 // seconds, SQS-1

var errNoSuchQueue = badRequest("QueueDoesNotExist", "The specified queue does not exist.") // SQS-22

// queueInput is embedded in the input of an operation on a queue.
type queueInput struct{ QueueURL string }

func (in queueInput) queueName() string { return path.Base(in.QueueURL) }

func (d *deployment) queueNamed(name string) (*queue, error) {
	if q, ok := d.byARN[stack.Queue{Resource: stack.Resource{Name: name}}.ARN()].(*queue); ok {
		return q, nil
	}
	return nil, errNoSuchQueue
}

func onQueue[Input interface{ queueName() string }](run func(*queue, Input) (object, error)) operation {
	return with(func(c *apiCall, in Input) (object, error) {
		q, err := c.queueNamed(in.queueName())
		if err != nil {
			return nil, err
		}
		return run(q, in)
	})
}

type queueBatch[E any] struct {
	queueInput
	Entries []E
}

type sendInput struct {
	queueInput
	entryHead
	MessageBody, MessageGroupID, MessageDeduplicationID string
	DelaySeconds                                        *int
	MessageAttributes, MessageSystemAttributes          attributes
}

func (in sendInput) parcel() parcel {
	return parcel{
		body: in.MessageBody, attributes: in.MessageAttributes, group: in.MessageGroupID, deduplicationID: in.MessageDeduplicationID,
		traceHeader: in.MessageSystemAttributes["AWSTraceHeader"].StringValue,
	}
}

func (q *queue) sendMessage(in sendInput) (object, error) {
	var delay *time.Duration
	if in.DelaySeconds != nil {
		delay = new(seconds(*in.DelaySeconds))
	}
	sent, err := q.send(in.parcel(), delay)
	return withoutEmpty(object{
		"MessageId": sent.id, "SequenceNumber": sent.sequenceNumber, "MD5OfMessageBody": md5Hex(in.MessageBody), // SQS-20
		"MD5OfMessageAttributes": in.MessageAttributes.digest(), "MD5OfMessageSystemAttributes": in.MessageSystemAttributes.digest(),
	}), err
}

func (q *queue) sendMessageBatch(in queueBatch[sendInput]) (object, error) {
	size, err := 0, checkBatch(in.Entries)
	for _, e := range in.Entries {
		size += e.parcel().size()
		if missing := q.checkFIFO(e.parcel()); missing != nil && err == nil {
			err = invalidValue("%v", missing) // FIFO-1
		}
	}
	if err := cmp.Or(err, checkBatchSize(size, maxMessageBytes)); err != nil {
		return nil, err
	}
	output, err := runBatch(in.Entries, func(e sendInput) (object, error) {
		if e.MessageBody == "" {
			place := 1 + slices.IndexFunc(in.Entries, func(other sendInput) bool { return other.ID == e.ID })
			return nil, badRequest("EmptyValue", "No Value Found for SendMessageBatchRequestEntry.%d.MessageBody.", place)
		}
		return q.sendMessage(e)
	})
	// SQS leaves out an empty list, which boto3 then does too.
	maps.DeleteFunc(output, func(_ string, list any) bool { return len(list.([]object)) == 0 })
	return output, err
}

type receiveInput struct {
	queueInput
	MaxNumberOfMessages, VisibilityTimeout                             *int
	WaitTimeSeconds                                                    int
	AttributeNames, MessageSystemAttributeNames, MessageAttributeNames []string
	ReceiveRequestAttemptID                                            string
}

// inRange words SQS's error for a number outside its limits.
func inRange(parameter string, value, least, most int) error {
	if value < least || value > most {
		return invalidValue("Value %d for parameter %s is invalid. Reason: Must be between %d and %d, if provided.", value, parameter, least, most)
	}
	return nil
}

func (q *queue) receiveMessage(in receiveInput) (object, error) {
	limit, visibility := valueOr(in.MaxNumberOfMessages, 1), valueOr(in.VisibilityTimeout, wholeSeconds(q.Visibility))
	if err := cmp.Or(
		inRange("MaxNumberOfMessages", limit, 1, maxBatchEntries),
		inRange("VisibilityTimeout", visibility, 0, wholeSeconds(maxVisibility)),
		inRange("WaitTimeSeconds", in.WaitTimeSeconds, 0, maxLongPoll),
	); err != nil {
		return nil, err
	}
	if q.d.choices.ShortBatches { // SQS-5
		limit = 1 + q.d.dice.IntN(limit)
	}
	claims, err := q.receiveOnce(in.ReceiveRequestAttemptID, limit, seconds(visibility))
	if len(claims) == 0 {
		return nil, err
	}
	messages := make([]object, len(claims))
	for i, c := range claims {
		m := object{"MessageId": c.id, "ReceiptHandle": q.receiptHandle(c), "Body": c.body, "MD5OfBody": md5Hex(c.body)}
		if shown := only(q.systemAttributes(c), slices.Concat(in.AttributeNames, in.MessageSystemAttributeNames)); len(shown) > 0 {
			m["Attributes"] = shown
		}
		if shown := only(c.attributes, in.MessageAttributeNames); len(shown) > 0 {
			m["MessageAttributes"], m["MD5OfMessageAttributes"] = shown, shown.digest() // SQS-21
		}
		messages[i] = m
	}
	return object{"Messages": messages}, nil
}

// only keeps the attributes that were asked for: by name, by a prefix as in "Order.*", or "All".
func only[M ~map[string]V, V any](all M, wanted []string) M {
	kept := maps.Clone(all)
	maps.DeleteFunc(kept, func(name string, _ V) bool {
		return !slices.ContainsFunc(wanted, func(w string) bool {
			prefix, isPrefix := strings.CutSuffix(w, ".*")
			return w == name || w == "All" || w == "*" || isPrefix && strings.HasPrefix(name, prefix)
		})
	})
	return kept
}

type deleteInput struct {
	queueInput
	entryHead
	ReceiptHandle string
}

func (q *queue) deleteMessage(in deleteInput) (object, error) {
	c, err := q.claimOf(in.ReceiptHandle)
	if err != nil {
		return nil, err
	}
	return object{}, q.acknowledge(c)
}

func (q *queue) deleteMessageBatch(in queueBatch[deleteInput]) (object, error) {
	return runBatch(in.Entries, q.deleteMessage)
}

type visibilityInput struct {
	deleteInput
	VisibilityTimeout int
}

func (q *queue) changeMessageVisibility(in visibilityInput) (object, error) {
	c, err := q.claimOf(in.ReceiptHandle)
	if err := cmp.Or(err, inRange("VisibilityTimeout", in.VisibilityTimeout, 0, wholeSeconds(maxVisibility))); err != nil {
		return nil, err
	}
	return object{}, q.changeVisibility(c, seconds(in.VisibilityTimeout))
}

func (q *queue) changeMessageVisibilityBatch(in queueBatch[visibilityInput]) (object, error) {
	return runBatch(in.Entries, q.changeMessageVisibility)
}
