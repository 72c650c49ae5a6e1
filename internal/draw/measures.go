package draw

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/aftermath/aftermath/ledger"
)

// BacklogAge plots the age of the oldest message in each queue, and of the events that each
// function is given asynchronously. Queues that hold dead letters are left to DeadLetters.
func BacklogAge(j *ledger.Journal) Plot {
	quarantines := map[string]bool{}
	for _, e := range j.Events {
		if e.Kind == ledger.Captured {
			quarantines[e.Resource] = true
		}
	}
	m := measure(j)
	for _, metric := range j.Metrics {
		switch {
		case metric.Name == "ApproximateAgeOfOldestMessage" && !quarantines[metric.Resource]:
			m.record(metric.Resource, metric.At, metric.Value)
		case metric.Name == "AsyncEventAge", metric.Name == "IteratorAge":
			// It is measured at each attempt, and says nothing of the time between two.
			m.record(metric.Resource, metric.At, metric.Value/1000)
			m.record(metric.Resource, metric.At, 0)
		}
	}
	p := m.plot("Backlog age", "This run did not measure it.")
	p.Durations = true
	return p
}

// Retries plots, for each function, how many deliveries so far were of an item that it had had before.
func Retries(j *ledger.Journal) Plot {
	m := measure(j)
	type delivered struct{ function, item string }
	seen := map[delivered]bool{}
	for _, inv := range j.Invocations {
		for _, a := range inv.Attempts {
			for _, item := range a.Items {
				key := delivered{inv.Function, item}
				if seen[key] {
					m.record(inv.Function, inv.Start, 1)
				}
				seen[key] = true
			}
		}
	}
	return m.plot("Retries so far", "No item was delivered twice.").summed()
}

// DeadLetters plots how many copies each DLQ or on-failure destination has taken, less those redriven.
func DeadLetters(j *ledger.Journal) Plot {
	m := measure(j)
	for _, e := range j.Events {
		switch e.Kind {
		case ledger.Captured:
			m.record(e.Resource, e.At, 1)
		case ledger.Redriven:
			m.record(e.Resource, e.At, -1)
		}
	}
	return m.plot("Dead letters", "Nothing was dead-lettered.").summed()
}

type measurement struct {
	journal *ledger.Journal
	points  map[string][]Point
}

func measure(j *ledger.Journal) measurement { return measurement{j, map[string][]Point{}} }

func (m measurement) seconds(at time.Time) float64 { return at.Sub(m.journal.Start).Seconds() }

func (m measurement) record(series string, at time.Time, value float64) {
	m.points[series] = append(m.points[series], Point{m.seconds(at), value})
}

func (m measurement) plot(title, empty string) Plot {
	p := Plot{Title: title, Empty: empty, Seconds: max(m.seconds(m.journal.End), 0)}
	for _, name := range slices.Sorted(maps.Keys(m.points)) {
		points := m.points[name]
		slices.SortStableFunc(points, func(a, b Point) int { return cmp.Compare(a.Seconds, b.Seconds) })
		p.Series = append(p.Series, Series{name, points})
	}
	for _, e := range m.journal.Events {
		switch e.Kind {
		case ledger.Hit:
			p.Faults = append(p.Faults, m.seconds(e.At))
		case ledger.Step:
			p.Steps = append(p.Steps, m.seconds(e.At))
		}
	}
	return p
}

// summed turns changes into running totals. A total stays at zero when the handler itself parked
// what is redriven, since no event told of its arrival.
func (p Plot) summed() Plot {
	for _, s := range p.Series {
		total := 0.0
		for i := range s.Points {
			total = max(total+s.Points[i].Value, 0)
			s.Points[i].Value = total
		}
	}
	return p
}
