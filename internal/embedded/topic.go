package embedded

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/aftermath/aftermath/internal/pattern"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

const (
	defaultNotificationBytes = 256 << 10 // SNS-1
	snsHost                  = "https://sns." + stack.Region + ".amazonaws.com"
)

var subscriptionRetries = retryPolicy{retries: 100_014, maxAge: 23 * 24 * time.Hour, longestWait: 20 * time.Second, rule: "SNS-4"}

type topic struct {
	receiverBase
	topicSettings
	subscriptions []*subscription
	seen          deduplicator
}

// topicSettings are what a topic's attributes say.
type topicSettings struct {
	fifo, contentDeduplication, deduplicatePerGroup bool
	maxBytes                                        int
	// kept holds the attributes that are shown only once they have been set.
	kept map[string]string
}

type subscription struct {
	topic           *topic
	arn             string
	to, deadLetter  route
	raw, filterBody bool
	filter          optionalPattern
}

// optionalPattern matches everything while it is empty.
type optionalPattern struct {
	text     string
	compiled *pattern.Pattern
}

func (o *optionalPattern) set(text string) error {
	if text == "" {
		*o = optionalPattern{}
		return nil
	}
	compiled, err := pattern.Compile(text)
	if err == nil {
		*o = optionalPattern{text, compiled}
	}
	return err
}

func (o optionalPattern) matches(value any) bool {
	return o.compiled == nil || o.compiled.MatchValue(value)
}

// publication is a message for a topic.
type publication struct {
	parcel
	// bodies replaces the body for the protocols that it names.
	bodies         map[string]string
	sequenceNumber string
}

func newTopicSettings(spec stack.Topic) topicSettings {
	return topicSettings{
		fifo: spec.FIFO, contentDeduplication: spec.ContentDeduplication, deduplicatePerGroup: spec.DeduplicatePerGroup,
		maxBytes: cmp.Or(spec.MaxMessageBytes, defaultNotificationBytes), kept: map[string]string{},
	}
}

func (d *deployment) addTopic(spec stack.Topic) *topic {
	spec.Resource = named(spec.Resource)
	t := &topic{receiverBase: d.newBase(spec.Resource, spec.ARN()), topicSettings: newTopicSettings(spec), seen: deduplicator{}}
	d.topics = append(d.topics, t)
	d.register(t)
	return t
}

func (t *topic) newSubscription(to route) *subscription {
	return &subscription{topic: t, arn: t.arn + ":" + t.d.newID(), to: to}
}

func (t *topic) take(p parcel) error {
	if !t.fifo {
		p.deduplicationID = ""
	}
	_, err := t.publish(publication{parcel: p})
	return err
}

func (t *topic) check(p parcel) error {
	switch {
	case p.body == "":
		return invalidParameter("Empty message")
	case p.size() > t.maxBytes:
		return invalidParameter("Message too long")
	case t.fifo && p.group == "":
		return invalidParameter("The MessageGroupId parameter is required for FIFO topics")
	case t.fifo && p.deduplicationID == "" && !t.contentDeduplication:
		return invalidParameter("The topic should either have ContentBasedDeduplication enabled or MessageDeduplicationId provided explicitly")
	case !t.fifo && p.deduplicationID != "":
		return invalidParameter("MessageDeduplicationId Reason: The request includes MessageDeduplicationId parameter that is not valid for this topic type")
	case !fifoToken.MatchString(p.group), !fifoToken.MatchString(p.deduplicationID):
		return invalidParameter("MessageGroupId and MessageDeduplicationId can only include up to 128 alphanumeric and punctuation characters")
	}
	if err := p.attributes.check(); err != nil {
		return badRequest("ParameterValueInvalid", "%v", err)
	}
	return nil
}

func (t *topic) publish(p publication) (acceptance, error) {
	d := t.d
	if err := t.check(p.parcel); err != nil {
		return acceptance{}, err
	}
	d.identify(&p.parcel)
	accepted := acceptance{id: p.id, at: d.now}
	if t.fifo {
		p.deduplicationID = cmp.Or(p.deduplicationID, p.contentID())
		key := deduplicationKey{id: p.deduplicationID}
		if t.deduplicatePerGroup { // SNS-8
			key.group = p.group
		}
		if first, ok := t.seen.recent(key, d.now); ok {
			return first, nil
		}
		p.sequenceNumber = sequenceNumber(d.nextSeq())
		accepted.sequenceNumber = p.sequenceNumber
		t.seen[key] = accepted
	}
	matched := false
	for _, s := range t.subscriptions {
		mine := p
		mine.body = cmp.Or(p.bodies[s.protocol()], p.body)
		if s.wants(mine.parcel) {
			matched = true
			s.notify(mine)
		}
	}
	if !matched {
		t.unmatched(p.parcel, "no subscription of the topic wants it", "")
	}
	return accepted, nil
}

// serviceOf returns the service in an ARN.
func serviceOf(arn string) string {
	if parts := strings.SplitN(arn, ":", 4); len(parts) == 4 {
		return parts[2]
	}
	return ""
}

func (s *subscription) protocol() string { return serviceOf(s.to.arn) }

func (s *subscription) wants(p parcel) bool {
	if s.filter.compiled == nil {
		return true
	}
	if s.filterBody {
		body, ok := plain.Value([]byte(p.body)).(map[string]any)
		return ok && s.filter.matches(body)
	}
	values := map[string]any{}
	for name, a := range p.attributes {
		switch {
		case a.DataType == "String.Array":
			values[name] = plain.Value([]byte(a.StringValue))
		case a.baseType() == "Number":
			values[name] = json.Number(a.StringValue)
		case !a.binary():
			values[name] = a.StringValue
		}
	}
	return s.filter.matches(values)
}

func (s *subscription) notify(p publication) {
	t := s.topic
	sent := parcel{group: p.group, deduplicationID: p.deduplicationID, fromTopic: true, lineage: p.lineage}
	if s.raw && s.protocol() != "lambda" {
		sent.body, sent.attributes = p.body, p.attributes
	} else {
		sent.body = s.queueEnvelope(p)
	}
	letter := sent // SNS-5, SNS-6
	if s.protocol() == "lambda" {
		sent.body = s.functionEnvelope(p)
	}
	(&delivery{
		from: &t.receiverBase, to: s.to, parcel: sent, policy: subscriptionRetries, messageID: p.id, deadLetter: s.deadLetter,
		giveUp: func(*delivery, error) parcel {
			t.d.measure(snsMetrics, "NumberOfNotificationsFailed", t.id, 1)
			return letter
		},
	}).begin()
}

// envelope holds the fields that queues and functions are given under the same names.
type envelope struct {
	Type             string
	MessageID        string `json:"MessageId"`
	SequenceNumber   string `json:",omitempty"`
	TopicARN         string `json:"TopicArn"`
	Message          string
	Timestamp        string
	SignatureVersion string
	Signature        string
}

type envelopeAttribute struct{ Type, Value string }

const signingCertificate = snsHost + "/SimpleNotificationService-0000000000000000000000.pem"

func (s *subscription) envelope(p publication) (envelope, map[string]envelopeAttribute) {
	shown := map[string]envelopeAttribute{}
	for name, a := range p.attributes {
		shown[name] = envelopeAttribute{a.DataType, cmp.Or(a.StringValue, base64.StdEncoding.EncodeToString(a.BinaryValue))}
	}
	return envelope{
		"Notification", p.id, p.sequenceNumber, s.topic.arn, p.body, s.topic.d.now.Format(millisecondTime),
		"1", base64.StdEncoding.EncodeToString([]byte("not signed")),
	}, shown
}

func (s *subscription) unsubscribeURL() string {
	return snsHost + "/?Action=Unsubscribe&SubscriptionArn=" + s.arn
}

// queueEnvelope follows SNS-2.
func (s *subscription) queueEnvelope(p publication) string {
	common, shown := s.envelope(p)
	return plain.Encode(struct {
		envelope
		Subject           string `json:",omitempty"`
		SigningCertURL    string
		UnsubscribeURL    string
		MessageAttributes map[string]envelopeAttribute `json:",omitempty"`
	}{common, p.subject, signingCertificate, s.unsubscribeURL(), shown})
}

// functionEnvelope follows SNS-3.
func (s *subscription) functionEnvelope(p publication) string {
	common, shown := s.envelope(p)
	var subject *string
	if p.subject != "" {
		subject = &p.subject
	}
	return plain.Encode(object{"Records": []object{{
		"EventSource": "aws:sns", "EventVersion": "1.0", "EventSubscriptionArn": s.arn,
		"Sns": struct {
			envelope
			Subject           *string
			SigningCertURL    string `json:"SigningCertUrl"`
			UnsubscribeURL    string `json:"UnsubscribeUrl"`
			MessageAttributes map[string]envelopeAttribute
		}{common, subject, signingCertificate, s.unsubscribeURL(), shown},
	}}})
}
