package embedded

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/stack"
)

func (t *topic) subscribe(in struct {
	topicInput
	Protocol, Endpoint string
	// The ARN is always returned, since nothing here waits for a confirmation.
	ReturnSubscriptionARN string
	Attributes            formValue[map[string]string]
},
) (object, error) {
	switch {
	case in.Protocol != "sqs" && in.Protocol != "lambda":
		return nil, unsupported("subscriptions of the protocol %q: use sqs or lambda", in.Protocol)
	case serviceOf(in.Endpoint) != in.Protocol:
		return nil, invalidParameter("%s endpoint ARN", in.Protocol)
	case t.fifo && in.Protocol == "lambda":
		return nil, invalidParameter("Invalid protocol type: lambda")
	case !t.fifo && strings.HasSuffix(in.Endpoint, ".fifo"):
		return nil, invalidParameter("Endpoint Reason: FIFO SQS Queues can not be subscribed to standard SNS topics")
	}
	s, given := t.newSubscription(routeAt(in.Endpoint)), in.Attributes.value
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := s.set(name, given[name]); err != nil {
			return nil, err
		}
	}
	if err := s.checkFilter(); err != nil {
		return nil, invalidParameter("Attributes Reason: %v", err)
	}
	existing := first(t.subscriptions, func(other *subscription) bool { return other.to.arn == s.to.arn })
	if existing == nil {
		t.subscriptions = append(t.subscriptions, s)
		return object{"SubscriptionArn": s.arn}, nil
	}
	for name := range given {
		if existing.attributes()[name] != s.attributes()[name] {
			return nil, invalidParameter("Attributes Reason: Subscription already exists with different attributes")
		}
	}
	return object{"SubscriptionArn": existing.arn}, nil
}

func (s *subscription) set(name, value string) error {
	switch name {
	case "RawMessageDelivery":
		raw, err := strconv.ParseBool(value)
		if err != nil || raw && s.protocol() == "lambda" {
			return invalidParameter("Attributes Reason: RawMessageDelivery is true or false, for a queue")
		}
		s.raw = raw
	case "FilterPolicy":
		if value == "{}" {
			value = ""
		}
		if err := s.filter.set(value); err != nil {
			return invalidParameter("FilterPolicy: %v", err)
		}
	case "FilterPolicyScope":
		if value != "MessageBody" && value != "MessageAttributes" {
			return invalidParameter("FilterPolicyScope: Please use either MessageBody or MessageAttributes")
		}
		s.filterBody = value == "MessageBody"
	case "RedrivePolicy":
		policy, _ := plain.Value([]byte(value)).(map[string]any)
		arn, _ := policy["deadLetterTargetArn"].(string)
		if value != "" && serviceOf(arn) != "sqs" {
			return invalidParameter("RedrivePolicy: deadLetterTargetArn is an invalid arn")
		}
		if value != "" && strings.HasSuffix(s.to.arn, ".fifo") && !strings.HasSuffix(arn, ".fifo") {
			return invalidParameter("RedrivePolicy: must use a FIFO queue as DLQ for a FIFO Subscription to a FIFO Topic.")
		}
		s.deadLetter = route{arn: arn}
	default:
		return unsupported("the subscription attribute %q", name)
	}
	return nil
}

func (s *subscription) checkFilter() error {
	if s.filter.compiled == nil {
		return nil
	}
	return s.filter.compiled.CheckPolicy(s.filterBody)
}

func (s *subscription) summary() object {
	return object{"SubscriptionArn": s.arn, "TopicArn": s.topic.arn, "Owner": stack.Account, "Protocol": s.protocol(), "Endpoint": s.to.arn}
}

func (s *subscription) attributes() object {
	all := s.summary()
	all["RawMessageDelivery"], all["PendingConfirmation"] = strconv.FormatBool(s.raw), "false"
	all["ConfirmationWasAuthenticated"] = "true"
	if s.filter.text != "" {
		all["FilterPolicy"], all["FilterPolicyScope"] = s.filter.text, "MessageAttributes"
		if s.filterBody {
			all["FilterPolicyScope"] = "MessageBody"
		}
	}
	if !s.deadLetter.none() {
		all["RedrivePolicy"] = plain.Encode(redrivePolicy{Target: s.deadLetter.arn})
	}
	return all
}

func listSubscriptions(topics ...*topic) object {
	all := []object{}
	for _, t := range topics {
		for _, s := range t.subscriptions {
			all = append(all, s.summary())
		}
	}
	return object{"Subscriptions": all}
}

func (c *apiCall) listSubscriptions(struct{}) (object, error) {
	return listSubscriptions(c.topics...), nil
}

func (t *topic) listSubscriptions(topicInput) (object, error) { return listSubscriptions(t), nil }

func (d *deployment) subscriptionAt(arn string) (*subscription, error) {
	if n := strings.Count(arn, ":") + 1; n < 6 {
		return nil, invalidParameter("SubscriptionArn Reason: An ARN must have at least 6 elements, not %d", n)
	}
	for _, t := range d.topics {
		if s := first(t.subscriptions, func(s *subscription) bool { return s.arn == arn }); s != nil {
			return s, nil
		}
	}
	return nil, notFound("NotFound", "Subscription does not exist")
}

func (c *apiCall) getSubscriptionAttributes(in struct{ SubscriptionARN string }) (object, error) {
	s, err := c.subscriptionAt(in.SubscriptionARN)
	if err != nil {
		return nil, err
	}
	return object{"Attributes": s.attributes()}, nil
}

func (c *apiCall) setSubscriptionAttributes(in struct{ SubscriptionARN, AttributeName, AttributeValue string }) (object, error) {
	s, err := c.subscriptionAt(in.SubscriptionARN)
	if err != nil {
		return nil, err
	}
	changed := *s
	if err := changed.set(in.AttributeName, in.AttributeValue); err != nil {
		return nil, err
	}
	if err := changed.checkFilter(); err != nil {
		return nil, invalidParameter("%v", err)
	}
	*s = changed
	return nil, nil
}

// unsubscribe succeeds when it is repeated, as AWS does.
func (c *apiCall) unsubscribe(in struct{ SubscriptionARN string }) (object, error) {
	if s, err := c.subscriptionAt(in.SubscriptionARN); err == nil {
		s.topic.subscriptions = without(s.topic.subscriptions, s)
	}
	return nil, nil
}
