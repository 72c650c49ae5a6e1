package signals

import (
	"maps"
	"slices"
	"time"

	"github.com/aftermath/aftermath/ledger"
	"github.com/aftermath/aftermath/stack"
)

// A service is an AWS service whose metrics a run records.
type service struct {
	// dimension holds the physical name of the resource.
	dimension string
	counters  []string
	gauges    []string
}

var services = map[string]service{
	"AWS/Lambda": {dimension: "FunctionName", counters: []string{
		"Invocations", "Errors", "Duration", "Throttles", "AsyncEventsReceived", "AsyncEventAge",
		"AsyncEventsDropped", "DestinationDeliveryFailures", "DeadLetterErrors", "IteratorAge",
	}},
	"AWS/SQS": {
		dimension: "QueueName",
		counters:  []string{"NumberOfMessagesSent", "NumberOfMessagesReceived", "NumberOfMessagesDeleted"},
		gauges: []string{
			"ApproximateNumberOfMessagesVisible", "ApproximateNumberOfMessagesNotVisible", "ApproximateAgeOfOldestMessage",
		},
	},
	"AWS/Events": {dimension: "RuleName", counters: []string{"Invocations", "FailedInvocations", "InvocationsSentToDlq"}},
	"AWS/SNS":    {dimension: "TopicName", counters: []string{"NumberOfNotificationsFailed"}},
}

// Names lists the metrics that a run records in one of AWS's namespaces.
func Names(namespace string) []string {
	return slices.Concat(services[namespace].gauges, services[namespace].counters)
}

type reading struct {
	at    time.Time
	value float64
}

// watched returns the logical id behind an alarm on an AWS metric. It is empty, and found, for one
// on all the functions or rules of the account.
func watched(s stack.Stack, a stack.Alarm) (id string, found bool) {
	name := a.Dimensions[services[a.Namespace].dimension]
	var candidates []stack.Resource
	switch a.Namespace {
	case "AWS/Lambda":
		for _, f := range s.Functions {
			candidates = append(candidates, f.Resource)
		}
	case "AWS/Events":
		for _, r := range s.Rules {
			candidates = append(candidates, r.Resource)
		}
	case "AWS/SQS":
		for _, q := range s.Queues {
			candidates = append(candidates, q.Resource)
		}
	case "AWS/SNS":
		for _, t := range s.Topics {
			candidates = append(candidates, t.Resource)
		}
	}
	for _, r := range candidates {
		if name != "" && r.Name == name {
			return r.ID, true
		}
	}
	return "", len(a.Dimensions) == 0 && (a.Namespace == "AWS/Lambda" || a.Namespace == "AWS/Events")
}

// readings returns what CloudWatch would hold for the alarm's metric, in time order.
func readings(s stack.Stack, a stack.Alarm, j *ledger.Journal, from, until time.Time) []reading {
	src, builtIn := services[a.Namespace]
	id, _ := watched(s, a)
	recorded := func(name string) []reading {
		var all []reading
		for _, m := range j.Metrics {
			if m.Name != name || m.Namespace != a.Namespace {
				continue
			}
			// A custom series is its whole set of dimensions: a subset is another series (MET-8).
			if builtIn && (id == "" || m.Resource == id) || !builtIn && maps.Equal(m.Dimensions, a.Dimensions) {
				all = append(all, reading{m.At, m.Value})
			}
		}
		return inOrder(all)
	}
	own := recorded(a.Metric)
	switch {
	case slices.Contains(src.gauges, a.Metric):
		return eachMinute(own, from, until)
	case a.Namespace == "AWS/SQS":
		// SQS reports a zero for a minute in which nothing happened.
		return withZeros(own, eachMinute(nil, from, until))
	case a.Namespace == "AWS/Lambda" && a.Metric == "Errors":
		// A success is a zero, which is what makes the average an error rate.
		return withZeros(own, recorded("Invocations"))
	}
	return own
}

func inOrder(all []reading) []reading {
	slices.SortStableFunc(all, func(a, b reading) int { return a.at.Compare(b.at) })
	return all
}

// eachMinute reads a gauge once a minute, as SQS does. It is zero until its first change.
func eachMinute(changes []reading, from, until time.Time) []reading {
	var all []reading
	value := 0.0
	for at := from.Truncate(time.Minute); !at.After(until); at = at.Add(time.Minute) {
		for ; len(changes) > 0 && !changes[0].at.After(at); changes = changes[1:] {
			value = changes[0].value
		}
		all = append(all, reading{at, value})
	}
	return all
}

// withZeros adds zeros until each minute has as many readings as it has slots.
func withZeros(own, slots []reading) []reading {
	taken := map[int64]int{}
	for _, s := range own {
		taken[s.at.Unix()/60]++
	}
	for _, slot := range slots {
		if minute := slot.at.Unix() / 60; taken[minute] > 0 {
			taken[minute]--
		} else {
			own = append(own, reading{at: slot.at})
		}
	}
	return inOrder(own)
}
