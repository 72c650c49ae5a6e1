package embedded

import (
	"time"

	"github.com/aftermath/aftermath/ledger"
)

const (
	lambdaMetrics = "AWS/Lambda"
	sqsMetrics    = "AWS/SQS"
	snsMetrics    = "AWS/SNS"
	eventsMetrics = "AWS/Events"
)

func (d *deployment) measure(namespace, name, resource string, value float64) {
	if d.observer != nil {
		d.observer.Metric(ledger.Metric{At: d.now, Namespace: namespace, Name: name, Resource: resource, Value: value})
	}
}

// queueMeter gathers a queue's counts, so that a batch is one data point.
type queueMeter struct {
	sent, received, deleted int
	// nextSample is zero while the gauges say that the queue is empty.
	nextSample time.Time
}

func (d *deployment) publishQueueMetrics() {
	for _, q := range d.queues {
		q.publishCount("NumberOfMessagesSent", &q.meter.sent)
		q.publishCount("NumberOfMessagesReceived", &q.meter.received)
		q.publishCount("NumberOfMessagesDeleted", &q.meter.deleted)
		empty, wasEmpty := len(q.messages) == 0, q.meter.nextSample.IsZero()
		if empty != wasEmpty || !empty && !q.meter.nextSample.After(d.now) {
			q.publishGauges()
		}
	}
}

func (q *queue) publishCount(name string, count *int) {
	if *count > 0 {
		q.d.measure(sqsMetrics, name, q.id, float64(*count))
		*count = 0
	}
}

func (q *queue) publishGauges() {
	d := q.d
	var age time.Duration
	if oldest := q.aging.first(); oldest != nil {
		age = d.now.Sub(oldest.arrivedAt).Truncate(time.Second) // MET-6
	}
	d.measure(sqsMetrics, "ApproximateNumberOfMessagesVisible", q.id, float64(q.visibleCount()))
	d.measure(sqsMetrics, "ApproximateNumberOfMessagesNotVisible", q.id, float64(q.inFlight))
	d.measure(sqsMetrics, "ApproximateAgeOfOldestMessage", q.id, age.Seconds())
	q.meter.nextSample = time.Time{}
	if len(q.messages) > 0 {
		q.meter.nextSample = d.now.Truncate(time.Minute).Add(time.Minute)
	}
}

func (q *queue) visibleCount() int { return len(q.messages) - q.hidden.Len() }
