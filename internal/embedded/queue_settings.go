package embedded

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

// queueSettings are what a queue's attributes say.
type queueSettings struct {
	stack.Queue
	deadLetter route
	// allowPolicy says which queues may use this one as their DLQ (SQS-29).
	allowPolicy redriveAllowPolicy
	// kept holds the attributes that change nothing here, and are only read back.
	kept map[string]string
}

func newQueueSettings(spec stack.Queue) queueSettings {
	spec.Resource = named(spec.Resource)
	spec.Retention = cmp.Or(spec.Retention, stack.DefaultRetention)
	spec.MaxMessageBytes = cmp.Or(spec.MaxMessageBytes, maxMessageBytes)
	s := queueSettings{Queue: spec, kept: map[string]string{"ReceiveMessageWaitTimeSeconds": "0", "SqsManagedSseEnabled": "true"}}
	if spec.FIFO {
		s.kept["FifoThroughputLimit"] = "perQueue"
	}
	return s
}

// with returns the settings with some attributes changed, so that a bad one changes nothing.
func (s queueSettings) with(d *deployment, changes map[string]string) (queueSettings, error) {
	s.kept = maps.Clone(s.kept)
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if err := s.set(d, name, changes[name]); err != nil {
			return s, err
		}
	}
	return s, nil
}

func unknownAttribute(name string) error {
	return badRequest("InvalidAttributeName", "Unknown Attribute %s.", name)
}

// set follows SQS-1 and SQS-2.
func (s *queueSettings) set(d *deployment, name, value string) (err error) {
	invalid := badRequest("InvalidAttributeValue", "Invalid value for the parameter %s.", name)
	number := func(least, most int) int {
		n, parseErr := strconv.Atoi(value)
		if parseErr != nil || n < least || n > most {
			err = invalid
		}
		return n
	}
	isFirstOf := func(first, second string) bool {
		if !s.FIFO {
			err = unknownAttribute(name)
		} else if value != first && value != second {
			err = invalid
		}
		return value == first
	}
	switch name {
	case "VisibilityTimeout":
		s.Visibility = seconds(number(0, wholeSeconds(maxVisibility)))
	case "MessageRetentionPeriod":
		s.Retention = seconds(number(60, wholeSeconds(14*24*time.Hour)))
	case "DelaySeconds":
		s.Delay = seconds(number(0, wholeSeconds(maxDelay)))
	case "MaximumMessageSize":
		s.MaxMessageBytes = number(1024, maxMessageBytes)
	case "ReceiveMessageWaitTimeSeconds":
		s.kept[name] = strconv.Itoa(number(0, maxLongPoll))
	case "ContentBasedDeduplication":
		s.ContentDeduplication = isFirstOf("true", "false")
	case "FifoQueue":
		isFirstOf("true", "true") // the type cannot change
	case "DeduplicationScope":
		s.DeduplicatePerGroup = isFirstOf("messageGroup", "queue")
	case "FifoThroughputLimit":
		isFirstOf("perQueue", "perMessageGroupId")
		s.kept[name] = value
	case "Policy", "KmsMasterKeyId", "KmsDataKeyReusePeriodSeconds", "SqsManagedSseEnabled":
		s.kept[name] = value
	case "RedrivePolicy":
		return s.setRedrivePolicy(d, value)
	case "RedriveAllowPolicy":
		s.allowPolicy = redriveAllowPolicy{}
		if value != "" && (json.Unmarshal([]byte(value), &s.allowPolicy) != nil ||
			!slices.Contains([]string{"allowAll", "denyAll", "byQueue"}, s.allowPolicy.Permission)) {
			return invalid
		}
	default:
		return unknownAttribute(name)
	}
	return err
}

type redrivePolicy struct {
	Target   string      `json:"deadLetterTargetArn"`
	MaxCount json.Number `json:"maxReceiveCount,omitempty"`
}

func (s *queueSettings) setRedrivePolicy(d *deployment, value string) error {
	if value == "" {
		s.deadLetter, s.MaxReceiveCount = route{}, 0
		return nil
	}
	policy := redrivePolicy{MaxCount: "10"}
	err := json.Unmarshal([]byte(value), &policy)
	count, _ := strconv.Atoi(string(policy.MaxCount))
	var reason string
	switch dlq, exists := d.byARN[policy.Target].(*queue); {
	case err != nil:
		reason = "Redrive policy is not a valid JSON map."
	case count < 1 || count > 1000:
		reason = "Invalid value for maxReceiveCount: valid values are from 1 to 1000 both inclusive."
	case !exists:
		reason = "Dead letter target does not exist."
	case dlq.FIFO != s.FIFO: // SQS-17
		reason = "Dead-letter queue must be same type of queue as the source."
	case !dlq.allowPolicy.allows(s.ARN()):
		reason = "The dead-letter queue does not allow this source."
	default:
		s.deadLetter, s.MaxReceiveCount = route{arn: policy.Target}, count
		return nil
	}
	return invalidValue("Value %s for parameter RedrivePolicy is invalid. Reason: %s", value, reason)
}

// attributes holds every name that the queue's type has. One that is unset is empty.
func (s queueSettings) attributes() map[string]string {
	all := map[string]string{
		"VisibilityTimeout": strconv.Itoa(wholeSeconds(s.Visibility)), "MessageRetentionPeriod": strconv.Itoa(wholeSeconds(s.Retention)),
		"DelaySeconds": strconv.Itoa(wholeSeconds(s.Delay)), "MaximumMessageSize": strconv.Itoa(s.MaxMessageBytes),
		"RedrivePolicy": "", "RedriveAllowPolicy": "", "Policy": "", "KmsMasterKeyId": "", "KmsDataKeyReusePeriodSeconds": "",
	}
	maps.Copy(all, s.kept)
	if !s.deadLetter.none() {
		all["RedrivePolicy"] = plain.Encode(redrivePolicy{s.deadLetter.arn, json.Number(strconv.Itoa(s.MaxReceiveCount))})
	}
	if s.allowPolicy.Permission != "" {
		all["RedriveAllowPolicy"] = plain.Encode(s.allowPolicy)
	}
	if s.FIFO {
		all["FifoQueue"], all["ContentBasedDeduplication"], all["DeduplicationScope"] = "true", strconv.FormatBool(s.ContentDeduplication), "queue"
		if s.DeduplicatePerGroup {
			all["DeduplicationScope"] = "messageGroup"
		}
	}
	return all
}

func (q *queue) getQueueAttributes(in struct {
	queueInput
	AttributeNames []string
},
) (object, error) {
	all := q.attributes()
	all["QueueArn"] = q.arn
	for name, n := range map[string]int{
		"ApproximateNumberOfMessages": q.visibleCount(), "ApproximateNumberOfMessagesNotVisible": q.inFlight,
		"ApproximateNumberOfMessagesDelayed": q.hidden.Len() - q.inFlight,
		"CreatedTimestamp":                   int(q.created.Unix()), "LastModifiedTimestamp": int(q.modified.Unix()),
	} {
		all[name] = strconv.Itoa(n)
	}
	for _, name := range in.AttributeNames {
		if _, known := all[name]; !known && name != "All" {
			return nil, unknownAttribute(name)
		}
	}
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	shown := only(all, in.AttributeNames)
	return withoutEmpty(object{"Attributes": when(len(shown) > 0, shown)}), nil
}

func (q *queue) setQueueAttributes(in struct {
	queueInput
	Attributes map[string]string
},
) (object, error) {
	if len(in.Attributes) == 0 {
		return nil, missingParameter("Attribute.Name")
	}
	changed, err := q.with(q.d, in.Attributes)
	if err == nil {
		q.queueSettings, q.modified = changed, q.d.now
	}
	return nil, err
}
