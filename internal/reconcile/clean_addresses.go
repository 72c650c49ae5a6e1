package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aftermath/aftermath/internal/pattern"
	"github.com/aftermath/aftermath/internal/plain"
	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// checkAddresses asks about a message that reaches no consumer, while one in the stack waits for just that.
// AWS accepts an event for a bus that does not exist (EB-4), so nothing else would tell.
func checkAddresses(h *history) (all []breach) {
	origins := deliveredOrigins(h.together)
	for _, w := range h.all {
		if !w.landed() || w.Class != ledger.Message || w.Expect != "" || origins[w.MessageID] {
			continue
		}
		if place, function := h.awaiting(w); function != "" {
			all = append(all, breach{
				how: misaddressed, effect: w.effect(), items: w.Items, at: w,
				summary: fmt.Sprintf("%s sends to %s, where nothing in the stack gets it, while %s waits for just that on %s. Is the name wrong?",
					w.function, w.Resource, function, place),
			})
		}
	}
	return all
}

// awaiting returns a place in the stack at which the message would have reached a function that no work reaches.
func (h *history) awaiting(w *write) (place, function string) {
	s := h.app.Stack
	offer := func(r stack.Resource, to string) {
		if m := s.Consumer(to); m != nil {
			to = m.Function
		}
		entrance := slices.ContainsFunc(h.app.Samples(), func(work stack.Work) bool { return work.To == r.ID })
		if s.Function(to) != nil && !h.reached[to] && r.ID != w.Resource && (!entrance || s.Queue(r.ID) == nil) {
			place, function = r.Name, to
		}
	}
	switch service := w.effect().service(); {
	case service == "events":
		event := plain.DecodeObject([]byte(w.Content))
		event["detail"] = plain.Value([]byte(plain.Text(event, "body")))
		for _, rule := range s.Rules {
			if p, err := pattern.Compile(rule.Pattern); err == nil && !rule.Disabled && p.MatchValue(event) {
				for _, target := range rule.Targets {
					offer(busOf(s, rule), target.To)
				}
			}
		}
	case service == "sqs" && s.Queue(w.Resource) == nil:
		for _, q := range filter(s.Queues, func(q stack.Queue) bool { return differsInStage(q.Name, w.Resource) }) {
			offer(q.Resource, q.ID)
		}
	case service == "sns" && s.Topic(w.Resource) == nil:
		for _, topic := range filter(s.Topics, func(t stack.Topic) bool { return differsInStage(t.Name, w.Resource) }) {
			for _, subscription := range topic.Subscriptions {
				offer(topic.Resource, subscription.To)
			}
		}
	}
	return place, function
}

func busOf(s stack.Stack, rule stack.Rule) stack.Resource {
	if bus := s.Bus(rule.Bus); bus != nil {
		return bus.Resource
	}
	return stack.Resource{ID: rule.Bus, Name: rule.Bus}
}

var stages = []string{"dev", "development", "test", "qa", "stage", "staging", "uat", "prod", "production", "live", "fifo"}

// differsInStage is true for names such as orders, Orders-dev and shop_orders_prod. A queue or topic has no pattern,
// so only its name can say what it waits for.
func differsInStage(a, b string) bool {
	stem := func(name string) string {
		words := strings.FieldsFunc(strings.ToLower(name[strings.LastIndexAny(name, ":/")+1:]), func(r rune) bool { return r == '-' || r == '_' || r == '.' })
		return "-" + strings.Join(filter(words, func(word string) bool { return !slices.Contains(stages, word) }), "-")
	}
	x, y := stem(a), stem(b)
	return len(x) > 1 && len(y) > 1 && (strings.HasSuffix(x, y) || strings.HasSuffix(y, x))
}
