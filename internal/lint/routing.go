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
	for _, sub := range t.Subscriptions {
		s := about(c.consumer(sub.To), t.Resource).at(sub.To)
		if sub.Position.Line > 0 {
			s.resource.Position = sub.Position
		}
		c.checkDelivery(s, "sns.amazonaws.com", "SNS-5", sub.Destination, sub.DeadLetter)
		if to := sub.DeadLetter.To; to != "" && (c.Queue(to) == nil || c.isFIFO(to) && !t.FIFO && !t.External) {
			c.report(ledger.Warning, "capture-type", s,
				fmt.Sprintf("The dead-letter queue of the subscription of %s to %s is %s, which cannot take that topic's messages.", sub.To, t.ID, to),
				"Use a queue, and a standard one for a standard topic.")
		}
	}
}

// checkDelivery gives warnings, since AWS deploys these and fails only when it delivers (EB-24, SNS-5).
func (c *checker) checkDelivery(s subject, service, source string, to, deadLetter stack.Destination) {
	fix := func(id string) string {
		return fmt.Sprintf("Give %s a resource policy that allows %s to %s, with the ARN of %s as its source.", id, c.sendAction(id), service, s.resource.ID)
	}
	if to.Denied {
		c.report(ledger.Warning, "delivery-permission", s,
			fmt.Sprintf("No policy lets %s deliver to %s, so nothing arrives there, and the sender sees no error (%s).", s.resource.ID, to.To, source), fix(to.To))
	}
	if deadLetter.Denied {
		c.report(ledger.Warning, "capture-permission", s,
			fmt.Sprintf("No policy lets %s send to the dead-letter queue %s, so what cannot be delivered to %s is lost.", s.resource.ID, deadLetter.To, to.To), fix(deadLetter.To))
	}
}
