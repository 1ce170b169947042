//go:build linux

package files

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// shortlist keeps the items that come first by key, whatever the order in which goroutines add them. So a bounded
// result is the same on every run.
type shortlist[T any] struct {
	limit int
	// cutoff is the last key that can still make the list, once it is full.
	cutoff atomic.Pointer[string]
	total  atomic.Int64

	mu     sync.Mutex
	items  []listed[T]
	weight int
}

type listed[T any] struct {
	key    string
	weight int
	value  T
}

// beyond reports whether key, and all that sorts after it, is too late for the list.
func (s *shortlist[T]) beyond(key string) bool {
	cutoff := s.cutoff.Load()
	return cutoff != nil && key > *cutoff
}

// add offers an item that takes up weight places.
func (s *shortlist[T]) add(key string, weight int, value T) {
	s.total.Add(int64(weight))
	if s.beyond(key) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = append(s.items, listed[T]{key, weight, value})
	s.weight += weight
	if s.weight >= 2*s.limit {
		s.trim()
	}
}

// trim sorts the items, and drops those after the one that fills the list.
func (s *shortlist[T]) trim() {
	slices.SortFunc(s.items, func(a, b listed[T]) int { return strings.Compare(a.key, b.key) })
	s.weight = 0
	for i, item := range s.items {
		s.weight += item.weight
		if s.weight >= s.limit {
			s.items = slices.Delete(s.items, i+1, len(s.items))
			s.cutoff.Store(&item.key)
			return
		}
	}
}

// sorted returns the list, when all have been added. Its last item may reach past the limit.
func (s *shortlist[T]) sorted() []listed[T] {
	s.trim()
	return s.items
}
