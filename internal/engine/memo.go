package engine

import (
	"maps"
	"sync"
)

// memo makes each value once, however many goroutines ask for it.
type memo[V any] struct {
	mu     sync.Mutex
	makers map[string]func() (V, error)
	made   map[string]V
}

func (m *memo[V]) get(key string, build func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.makers == nil {
		m.makers, m.made = map[string]func() (V, error){}, map[string]V{}
	}
	maker, known := m.makers[key]
	if !known {
		maker = sync.OnceValues(func() (V, error) {
			v, err := build()
			if err == nil {
				m.mu.Lock()
				defer m.mu.Unlock()
				m.made[key] = v
			}
			return v, err
		})
		m.makers[key] = maker
	}
	m.mu.Unlock()
	return maker()
}

// all returns the values that have been made.
func (m *memo[V]) all() map[string]V {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.made)
}
