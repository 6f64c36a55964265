package catalog

import (
	"sync"
	"time"
)

// memoLife bounds how long what belonged to a removed repository stays in memory.
const memoLife = time.Hour

// memo keeps one version of each value, which is shared and must not be changed. The zero memo is empty.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]versioned[V]
	started time.Time
}

type versioned[V any] struct {
	version string
	value   V
}

func (m *memo[K, V]) get(key K, version string) (value V, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if entry, found := m.entries[key]; found && entry.version == version {
		return entry.value, true
	}
	return value, false
}

func (m *memo[K, V]) put(key K, version string, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.started) > memoLife {
		m.entries, m.started = map[K]versioned[V]{}, time.Now()
	}
	m.entries[key] = versioned[V]{version, value}
}
