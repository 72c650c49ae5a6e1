package stack

import "slices"

// Consumers returns the functions that a queue, stream, topic, rule or other service hands work to.
func (s Stack) Consumers() []string {
	var fed []string
	for _, m := range s.Mappings {
		fed = append(fed, m.Function)
	}
	for _, m := range s.StreamMappings {
		fed = append(fed, m.Function)
	}
	for _, t := range s.Topics {
		for _, subscription := range t.Subscriptions {
			fed = append(fed, subscription.To)
		}
	}
	for _, r := range s.Rules {
		for _, t := range r.Targets {
			fed = append(fed, t.To)
		}
	}
	for _, b := range s.Buckets {
		for _, n := range b.Notifications {
			fed = append(fed, n.To)
		}
	}
	for _, f := range s.Functions {
		fed = append(fed, f.Async.OnFailure.To, f.Async.OnSuccess.To)
	}
	var consumers []string
	for _, f := range s.Functions {
		if f.InvokedAsync || slices.Contains(fed, f.ID) {
			consumers = append(consumers, f.ID)
		}
	}
	return consumers
}
