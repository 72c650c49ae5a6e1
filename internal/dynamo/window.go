package dynamo

import "time"

// window remembers the latest value for each key, for a span of time.
type window[K comparable, V any] struct {
	span   time.Duration
	latest map[K]*memory[K, V]
	byAge  []*memory[K, V]
}

type memory[K comparable, V any] struct {
	key   K
	value V
	until time.Time
}

func (w *window[K, V]) put(key K, value V, now time.Time) {
	if w.latest == nil {
		w.latest = map[K]*memory[K, V]{}
	}
	m := &memory[K, V]{key, value, now.Add(w.span)}
	w.current(now)[key] = m
	w.byAge = append(w.byAge, m)
}

// current forgets what is too old and returns the rest.
func (w *window[K, V]) current(now time.Time) map[K]*memory[K, V] {
	for len(w.byAge) > 0 && !now.Before(w.byAge[0].until) {
		if oldest := w.byAge[0]; w.latest[oldest.key] == oldest {
			delete(w.latest, oldest.key)
		}
		w.byAge[0], w.byAge = nil, w.byAge[1:]
	}
	return w.latest
}
