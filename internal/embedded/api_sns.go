package embedded

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

var snsOperations = map[string]operation{
	"Publish":                   onTopic((*topic).publishOne),
	"PublishBatch":              onTopic((*topic).publishBatch),
	"CreateTopic":               with((*apiCall).createTopic),
	"ListTopics":                with((*apiCall).listTopics),
	"GetTopicAttributes":        onTopic((*topic).getTopicAttributes),
	"SetTopicAttributes":        onTopic((*topic).setTopicAttributes),
	"DeleteTopic":               with((*apiCall).deleteTopic),
	"Subscribe":                 onTopic((*topic).subscribe),
	"Unsubscribe":               with((*apiCall).unsubscribe),
	"ListSubscriptions":         with((*apiCall).listSubscriptions),
	"ListSubscriptionsByTopic":  onTopic((*topic).listSubscriptions),
	"GetSubscriptionAttributes": with((*apiCall).getSubscriptionAttributes),
	"SetSubscriptionAttributes": with((*apiCall).setSubscriptionAttributes),
	"TagResource":               onTags(topicTags, addTags(errTooManyTopicTags)),
	"UntagResource":             onTags(topicTags, removeTags),
	"ListTagsForResource":       onTags(topicTags, listTags),
}

// topicInput is embedded in the input of an operation on a topic.
type topicInput struct{ TopicARN, TargetARN string }

func (in topicInput) topicARN() string { return cmp.Or(in.TopicARN, in.TargetARN) }

func onTopic[Input interface{ topicARN() string }](run func(*topic, Input) (object, error)) operation {
	return with(func(c *apiCall, in Input) (object, error) {
		t, ok := c.byARN[in.topicARN()].(*topic)
		if !ok {
			return nil, notFound("NotFound", "Topic does not exist")
		}
		return run(t, in)
	})
}

// formValue is a list or map in a Query call, where an empty one arrives as an empty string.
type formValue[T any] struct{ value T }

func (f *formValue[T]) UnmarshalJSON(text []byte) error {
	if string(text) == `""` {
		return nil
	}
	return json.Unmarshal(text, &f.value)
}

type publishInput struct {
	topicInput
	entryHead
	Message, Subject, MessageStructure, MessageGroupID, MessageDeduplicationID string
	MessageAttributes                                                          formValue[attributes]
}

func (in publishInput) parcel() parcel {
	return parcel{
		body: in.Message, attributes: in.MessageAttributes.value,
		group: in.MessageGroupID, deduplicationID: in.MessageDeduplicationID,
	}
}

func (t *topic) publishOne(in publishInput) (object, error) {
	p := publication{parcel: in.parcel()}
	p.subject = in.Subject
	if in.MessageStructure == "json" {
		fields, _ := plain.Value([]byte(in.Message)).(map[string]any)
		p.bodies = map[string]string{}
		for protocol, body := range fields {
			p.bodies[protocol], _ = body.(string)
		}
		if p.body = p.bodies["default"]; p.body == "" {
			return nil, invalidParameter("Message Structure - No default entry in JSON message body")
		}
	}
	sent, err := t.publish(p)
	return withoutEmpty(object{"MessageId": sent.id, "SequenceNumber": sent.sequenceNumber}), err
}

func (t *topic) publishBatch(in struct {
	topicInput
	PublishBatchRequestEntries formValue[[]publishInput]
},
) (object, error) {
	entries, size := in.PublishBatchRequestEntries.value, 0
	for _, e := range entries {
		size += e.parcel().size()
	}
	if err := checkBatchSize(size, max(t.maxBytes, defaultNotificationBytes)); err != nil {
		return nil, err
	}
	return runBatch(entries, t.publishOne)
}

var topicName = regexp.MustCompile(`^[\w-]{1,256}$|^[\w-]{1,251}\.fifo$`)

func (c *apiCall) createTopic(in struct {
	Name       string
	Attributes formValue[map[string]string]
	Tags       tagList
},
) (object, error) {
	given := in.Attributes.value
	spec := stack.Topic{Resource: c.newResource("topic", in.Name), FIFO: strings.EqualFold(given["FifoTopic"], "true")}
	delete(given, "FifoTopic")
	if !topicName.MatchString(in.Name) || spec.FIFO != strings.HasSuffix(in.Name, ".fifo") {
		return nil, invalidParameter("Topic Name")
	}
	wanted := topic{receiverBase: receiverBase{tags: in.Tags.tags()}, topicSettings: newTopicSettings(spec)}
	if len(wanted.tags) > maxTags {
		return nil, errTooManyTopicTags
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := wanted.set(name, given[name]); err != nil {
			return nil, err
		}
	}
	t, exists := c.byARN[spec.ARN()].(*topic)
	if !exists {
		t = c.addTopic(spec)
		t.topicSettings, t.tags = wanted.topicSettings, wanted.tags
	}
	if len(wanted.tags) > 0 && !maps.Equal(t.tags, wanted.tags) {
		return nil, invalidParameter("Tags Reason: Topic already exists with different tags")
	}
	for name := range given {
		if t.attributes()[name] != wanted.attributes()[name] {
			return nil, invalidParameter("Attributes Reason: Topic already exists with different attributes")
		}
	}
	return object{"TopicArn": t.arn}, nil
}

func (t *topicSettings) set(name, value string) error {
	switch name {
	case "ContentBasedDeduplication":
		on, err := strconv.ParseBool(value)
		if err != nil || !t.fifo {
			return invalidParameter("Attributes Reason: ContentBasedDeduplication is true or false, on a FIFO topic")
		}
		t.contentDeduplication = on
		return nil
	case "FifoThroughputScope":
		if !t.fifo || value != "Topic" && value != "MessageGroup" {
			return invalidParameter("Attributes Reason: FifoThroughputScope is Topic or MessageGroup, on a FIFO topic")
		}
		t.deduplicatePerGroup = value == "MessageGroup"
	case "MaximumMessageSize":
		n, _ := strconv.Atoi(value)
		if n < 1024 || n > maxMessageBytes {
			return invalidParameter("Attributes Reason: MaximumMessageSize is from 1024 to %d", maxMessageBytes)
		}
		t.maxBytes = n
	case "DisplayName":
		if utf8.RuneCountInString(value) > 100 {
			return invalidParameter("DisplayName")
		}
	case "Policy":
		if !isObject([]byte(value)) {
			return invalidParameter("Policy Error: null")
		}
	case "KmsMasterKeyId":
	default:
		return unsupported("the topic attribute %q", name)
	}
	t.kept[name] = value
	return nil
}

func (t *topic) attributes() map[string]string {
	all := map[string]string{
		"TopicArn": t.arn, "Owner": stack.Account, "DisplayName": "",
		"SubscriptionsConfirmed": strconv.Itoa(len(t.subscriptions)), "SubscriptionsPending": "0", "SubscriptionsDeleted": "0",
	}
	if t.fifo {
		all["FifoTopic"], all["ContentBasedDeduplication"] = "true", strconv.FormatBool(t.contentDeduplication)
	}
	maps.Copy(all, t.kept)
	return all
}

func (t *topic) getTopicAttributes(topicInput) (object, error) {
	return object{"Attributes": t.attributes()}, nil
}

func (t *topic) setTopicAttributes(in struct {
	topicInput
	AttributeName, AttributeValue string
},
) (object, error) {
	return nil, t.set(in.AttributeName, in.AttributeValue)
}

func (c *apiCall) listTopics(struct{}) (object, error) {
	topics, _ := page(c.topics, nameOf, "", 0, func(t *topic) any { return object{"TopicArn": t.arn} })
	return object{"Topics": topics}, nil
}

// deleteTopic succeeds when there is no such topic, as AWS does.
func (c *apiCall) deleteTopic(in topicInput) (object, error) {
	if t, ok := c.byARN[in.TopicARN].(*topic); ok {
		c.unregister(t)
		c.topics = without(c.topics, t)
	}
	return nil, nil
}
