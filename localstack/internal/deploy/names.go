package deploy

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/aftermath/aftermath/stack"
)

// names translates between a stack's names and those of its account in LocalStack, which differ in
// the account id alone.
type names struct {
	account   string
	arns, ids map[string]string
	queueURL  *regexp.Regexp
}

func newNames(s stack.Stack, account string) names {
	n := names{
		account: account, arns: map[string]string{}, ids: map[string]string{},
		queueURL: regexp.MustCompile(`https?://[^/"<\s]+/` + account + `/`),
	}
	add := func(id, shown string) {
		n.arns[id] = n.inward(shown)
		n.ids[n.arns[id]] = id
	}
	add(stack.DefaultBus, defaultBus.ARN())
	for _, queue := range s.Queues {
		add(queue.ID, queue.ARN())
	}
	for _, function := range s.Functions {
		add(function.ID, function.ARN())
	}
	for _, topic := range s.Topics {
		add(topic.ID, topic.ARN())
	}
	for _, bus := range s.Buses {
		add(bus.ID, bus.ARN())
	}
	for _, rule := range s.Rules {
		add(rule.ID, rule.ARN(busOf(s, rule.Bus)))
	}
	for _, archive := range s.Archives {
		add(archive.ID, archive.ARN())
	}
	return n
}

var defaultBus = stack.Bus{Resource: stack.Resource{ID: stack.DefaultBus, Name: stack.DefaultBus}}

func busOf(s stack.Stack, id string) stack.Bus {
	if bus := s.Bus(id); bus != nil {
		return *bus
	}
	return defaultBus
}

// arn takes a logical id, or the ARN of something that the stack lacks.
func (n names) arn(id string) string { return cmp.Or(n.arns[id], n.inward(id)) }

// id returns the logical id behind one of LocalStack's ARNs, or else the ARN as a handler would see it.
func (n names) id(arn string) string {
	if id, ok := n.ids[arn]; ok {
		return id
	}
	return n.outward(arn)
}

func (n names) inward(arn string) string { return strings.Replace(arn, stack.Account, n.account, 1) }

// outward takes the account, and LocalStack's own host, out of any text.
func (n names) outward(text string) string {
	if !strings.Contains(text, n.account) {
		return text
	}
	text = n.queueURL.ReplaceAllLiteralString(text, stack.Queue{}.URL())
	return strings.ReplaceAll(text, n.account, stack.Account)
}
