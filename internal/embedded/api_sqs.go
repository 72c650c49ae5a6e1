package embedded

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/aftermath/aftermath/stack"
)

var sqsOperations = map[string]operation{
	"SendMessage":                  onQueue((*queue).sendMessage),
	"SendMessageBatch":             onQueue((*queue).sendMessageBatch),
	"ReceiveMessage":               onQueue((*queue).receiveMessage),
	"DeleteMessage":                onQueue((*queue).deleteMessage),
	"DeleteMessageBatch":           onQueue((*queue).deleteMessageBatch),
	"ChangeMessageVisibility":      onQueue((*queue).changeMessageVisibility),
	"ChangeMessageVisibilityBatch": onQueue((*queue).changeMessageVisibilityBatch),
	"CreateQueue":                  with((*apiCall).createQueue),
	"GetQueueUrl":                  with((*apiCall).getQueueURL),
	"ListQueues":                   with((*apiCall).listQueues),
	"ListDeadLetterSourceQueues":   with((*apiCall).listDeadLetterSourceQueues),
	"GetQueueAttributes":           onQueue((*queue).getQueueAttributes),
	"SetQueueAttributes":           onQueue((*queue).setQueueAttributes),
	"PurgeQueue":                   onQueue((*queue).purgeQueue),
	"DeleteQueue":                  onQueue((*queue).deleteQueue),
	"TagQueue":                     onQueue((*queue).tagQueue),
	"UntagQueue":                   onQueue((*queue).untagQueue),
	"ListQueueTags":                onQueue((*queue).listQueueTags),
	"StartMessageMoveTask":         with((*apiCall).startMessageMoveTask),
	"ListMessageMoveTasks":         with((*apiCall).listMessageMoveTasks),
	"CancelMessageMoveTask":        with((*apiCall).cancelMessageMoveTask),
}

// urlOf keeps the caller's host, because some SDKs send their calls to a queue URL's host (SDK-7).
func (c *apiCall) urlOf(q *queue) string {
	return cmp.Or(c.request.URL.Scheme, "http") + "://" + c.request.Host + "/" + stack.Account + "/" + q.name
}

var queueName = regexp.MustCompile(`^[\w-]{1,80}$|^[\w-]{1,75}\.fifo$`)

func (c *apiCall) createQueue(in struct {
	QueueName        string
	Attributes, Tags map[string]string
},
) (object, error) {
	fifo := strings.EqualFold(in.Attributes["FifoQueue"], "true")
	if fifo {
		delete(in.Attributes, "FifoQueue")
	}
	switch valid := queueName.MatchString(in.QueueName) && fifo == strings.HasSuffix(in.QueueName, ".fifo"); {
	case !valid && fifo:
		return nil, invalidValue("The name of a FIFO queue can only include alphanumeric characters, hyphens, or underscores, " +
			"must end with .fifo suffix and be 1 to 80 in length.")
	case !valid:
		return nil, invalidValue("Can only include alphanumeric characters, hyphens, or underscores. 1 to 80 in length")
	}
	if q, err := c.queueNamed(in.QueueName); err == nil {
		return object{"QueueUrl": c.urlOf(q)}, q.checkSame(in.Attributes, in.Tags)
	}
	settings, err := newQueueSettings(stack.Queue{
		Resource: c.newResource("queue", in.QueueName), FIFO: fifo, Visibility: stack.DefaultVisibility,
	}).with(c.deployment, in.Attributes)
	if err != nil {
		return nil, err
	}
	q := c.addQueue(settings)
	maps.Copy(q.tags, in.Tags)
	for _, m := range c.mappings {
		if m.queue.arn == q.arn { // it outlived an earlier queue of this name
			m.queue = q
		}
	}
	return object{"QueueUrl": c.urlOf(q)}, nil
}

// checkSame refuses to create a queue again with settings other than those that it has now.
func (q *queue) checkSame(attributes map[string]string, given tags) error {
	const exists = "A queue already exists with the same name and a different value for %s %s"
	changed, err := q.with(q.d, attributes)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if changed.attributes()[name] != q.attributes()[name] {
			return badRequest("QueueNameExists", exists, "attribute", name)
		}
	}
	if len(given) > 0 && !maps.Equal(given, q.tags) {
		return badRequest("QueueNameExists", exists, "tags", "")
	}
	return nil
}

func (c *apiCall) getQueueURL(in struct {
	queueInput                        // an older SDK may post the call to a queue's URL
	QueueName, QueueOwnerAWSAccountID string
},
) (object, error) {
	q, err := c.queueNamed(in.QueueName)
	if err != nil || cmp.Or(in.QueueOwnerAWSAccountID, stack.Account) != stack.Account {
		return nil, errNoSuchQueue
	}
	return object{"QueueUrl": c.urlOf(q)}, nil
}

type listQueuesInput struct {
	queueInput
	QueueNamePrefix, NextToken string
	MaxResults                 int
}

func (c *apiCall) pageOfQueues(field string, queues []*queue, in listQueuesInput) object {
	urls, next := page(queues, nameOf, in.NextToken, in.MaxResults, func(q *queue) any {
		return when(strings.HasPrefix(q.name, in.QueueNamePrefix), c.urlOf(q))
	})
	return withoutEmpty(object{field: when(len(urls) > 0 || field == "queueUrls", urls), "NextToken": next})
}

func (c *apiCall) listQueues(in listQueuesInput) (object, error) {
	return c.pageOfQueues("QueueUrls", c.queues, in), nil
}

func (c *apiCall) listDeadLetterSourceQueues(in listQueuesInput) (object, error) {
	q, err := c.queueNamed(in.queueName())
	if err != nil {
		return nil, err
	}
	return c.pageOfQueues("queueUrls", q.sources(), in), nil
}

func (q *queue) purgeQueue(queueInput) (object, error) {
	if !q.purged.IsZero() && q.d.now.Sub(q.purged) < time.Minute {
		return nil, &apiError{
			status: http.StatusForbidden, code: "PurgeQueueInProgress",
			message: "Only one PurgeQueue operation on " + q.name + " is allowed every 60 seconds.",
		}
	}
	q.purged = q.d.now
	q.purge("the queue was purged")
	return nil, nil
}

func (q *queue) deleteQueue(queueInput) (object, error) {
	q.purge("the queue was deleted")
	q.d.publishQueueMetrics()
	q.d.unregister(q)
	q.d.queues = without(q.d.queues, q)
	return nil, nil
}

func (q *queue) tagQueue(in struct {
	queueInput
	Tags map[string]string
},
) (object, error) {
	if len(in.Tags) == 0 {
		return nil, missingParameter("Tags")
	}
	maps.Copy(q.tags, in.Tags)
	return nil, nil
}

func (q *queue) untagQueue(in struct {
	queueInput
	TagKeys []string
},
) (object, error) {
	if len(in.TagKeys) == 0 {
		return nil, missingParameter("TagKeys")
	}
	for _, key := range in.TagKeys {
		delete(q.tags, key)
	}
	return nil, nil
}

func (q *queue) listQueueTags(queueInput) (object, error) {
	return withoutEmpty(object{"Tags": when(len(q.tags) > 0, q.tags)}), nil
}

func (c *apiCall) startMessageMoveTask(in struct {
	SourceARN, DestinationARN    string
	MaxNumberOfMessagesPerSecond int
},
) (object, error) {
	q, ok := c.byARN[in.SourceARN].(*queue)
	if !ok {
		return nil, noSuchResource("SourceArn")
	}
	t, err := q.startMove(in.DestinationARN, in.MaxNumberOfMessagesPerSecond)
	if err != nil {
		return nil, err
	}
	return object{"TaskHandle": t.handle}, nil
}

// listMessageMoveTasks lists the newest first.
func (c *apiCall) listMessageMoveTasks(in struct {
	SourceARN  string
	MaxResults int
},
) (object, error) {
	q, ok := c.byARN[in.SourceARN].(*queue)
	if !ok {
		return nil, noSuchResource("SourceArn")
	}
	results := []object{}
	for _, t := range slices.Backward(q.moves[max(0, len(q.moves)-max(in.MaxResults, 1)):]) {
		results = append(results, withoutEmpty(object{
			"TaskHandle": when(t.state == stateRunning, t.handle), // SQS-27
			"Status":     t.state, "FailureReason": t.failure, "StartedTimestamp": t.started.UnixMilli(),
			"SourceArn": q.arn, "DestinationArn": t.destination, "MaxNumberOfMessagesPerSecond": when(t.rate > 0, t.rate),
			"ApproximateNumberOfMessagesMoved": t.moved, "ApproximateNumberOfMessagesToMove": t.toMove,
		}))
	}
	return object{"Results": results}, nil
}

func (c *apiCall) cancelMessageMoveTask(in struct{ TaskHandle string }) (object, error) {
	if uuid.Validate(in.TaskHandle) != nil {
		return nil, invalidValue("Value for parameter TaskHandle is invalid.")
	}
	for _, q := range c.queues {
		if t := first(q.moves, func(t *moveTask) bool { return t.handle == in.TaskHandle && t.state == stateRunning }); t != nil {
			t.state = stateCancelling
			return object{"ApproximateNumberOfMessagesMoved": t.moved}, nil
		}
	}
	return nil, notFound("ResourceNotFoundException", "Task does not exist.")
}
