package lint

import (
	"fmt"

	"github.com/aftermath/aftermath/internal/pattern"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

func (c *checker) checkPattern(s subject, text string) {
	if _, err := pattern.Compile(text); err != nil {
		c.report(ledger.Error, "invalid-pattern", s, fmt.Sprintf("AWS refuses the pattern of %s: %v (EB-22).", s.resource.ID, err),
			"Correct the pattern. Each field takes a list of the values or operators that match.")
	}
}

func (c *checker) checkRule(r stack.Rule) {
	first := ""
	for i, t := range r.Targets {
		function := c.consumer(t.To)
		if i == 0 {
			first = function
		}
		c.checkRange(function, r.Resource, "MaximumRetryAttempts", t.Retries, 0, 185, "EB-7")
		c.checkRange(function, r.Resource, "MaximumEventAgeInSeconds", seconds(t.MaxAge), 60, 86_400, "EB-7")
		s := about(function, r.Resource, "Targets").at(t.To)
		c.checkDelivery(s, "events.amazonaws.com", "EB-8", t.Destination, t.DeadLetter)
		if to := t.DeadLetter.To; to != "" && (c.isFIFO(to) || c.Queue(to) == nil) {
			c.report(ledger.Warning, "capture-type", s,
				fmt.Sprintf("The dead-letter queue of %s is %s, and EventBridge can use only a standard queue (EB-9).", r.ID, to), "Use a standard queue.")
		}
	}
	c.checkPattern(about(first, r.Resource, "EventPattern"), r.Pattern)
}

func (c *checker) checkTopic(t stack.Topic) {
	if t.MaxMessageBytes != 0 {
		c.checkRange("", t.Resource, "MaximumMessageSize", t.MaxMessageBytes, 1024, 1<<20, "SNS-1")
	}
	for _, sub := range t.Subscriptions {
		s := about(c.consumer(sub.To), t.Resource).at(sub.To)
		if sub.Position.Line > 0 {
			s.resource.Position = sub.Position
		}
		c.checkFilterPolicy(s, sub)
		c.checkDelivery(s, "sns.amazonaws.com", "SNS-5", sub.Destination, sub.DeadLetter)
		if to := sub.DeadLetter.To; to != "" && (c.Queue(to) == nil || c.isFIFO(to) && !t.FIFO && !t.External) {
			c.report(ledger.Warning, "capture-type", s,
				fmt.Sprintf("The dead-letter queue of the subscription of %s to %s is %s, which cannot take that topic's messages.", sub.To, t.ID, to),
				"Use a queue, and a standard one for a standard topic.")
		}
	}
}

func (c *checker) checkFilterPolicy(s subject, sub stack.Subscription) {
	if sub.Filter == "" {
		return
	}
	policy, err := pattern.Compile(sub.Filter)
	if err == nil {
		err = policy.CheckPolicy(sub.FilterBody)
	}
	if err != nil {
		c.report(ledger.Error, "invalid-pattern", s, fmt.Sprintf("AWS refuses the filter policy of the subscription of %s to %s: %v (SNS-9).", sub.To, s.resource.ID, err),
			"Correct the policy. It may have 5 keys and 150 combinations of values, and nested keys only if its scope is MessageBody.")
	}
}

// checkDelivery gives warnings, since AWS deploys these and fails only when it delivers (EB-24, SNS-5).
func (c *checker) checkDelivery(s subject, service, source string, to, deadLetter stack.Destination) {
	fix := func(id string) string {
		return fmt.Sprintf("Give %s a resource policy that allows %s to %s, with the ARN of %s as its source.", id, c.sendAction(id), service, s.resource.ID)
	}
	if c.deniedByPolicy(s, service, to) {
		c.report(ledger.Warning, "delivery-permission", s,
			fmt.Sprintf("No policy lets %s deliver to %s, so nothing arrives there, and the sender sees no error (%s).", s.resource.ID, to.To, source), fix(to.To))
	}
	if c.deniedByPolicy(s, service, deadLetter) {
		c.report(ledger.Warning, "capture-permission", s,
			fmt.Sprintf("No policy lets %s send to the dead-letter queue %s, so what cannot be delivered to %s is lost.", s.resource.ID, deadLetter.To, to.To), fix(deadLetter.To))
	}
}

// deniedByPolicy leaves a missing permission to its caller, and itself reports a key that denies the delivery.
func (c *checker) deniedByPolicy(s subject, sender string, to stack.Destination) bool {
	if to.Locked {
		c.report(ledger.Warning, "key-permission", s.at(to.To),
			fmt.Sprintf("%s is encrypted under a key that %s cannot use, so it takes nothing from there (KMS-1).", to.To, sender),
			fmt.Sprintf("Encrypt %s with a key of your own, and allow kms:GenerateDataKey and kms:Decrypt on it to %s. "+
				"A queue can use SQS's built-in encryption instead.", to.To, sender))
	}
	return to.Denied && !to.Locked
}
