package keyed

import (
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
)

// stripeBits is how many of a hash's top bits choose its stripe. It trades the
// size of an empty set for fewer waits on a lock, and smaller tables to resize.
const (
	stripeBits  = 8
	stripeCount = 1 << stripeBits
)

// mostSpared bounds stripe.spared. Without it, cancelling many keys would fill the
// pool, which grows by doubling. It trades memory for fewer allocations.
const mostSpared = 64

// stripe holds the keys that hash to it. Its lock guards its table and the entries
// there, and is taken before the engine's. It fills one cache line.
type stripe[K comparable, V any] struct {
	mu      sync.Mutex
	entries table[K, V]
	writes  uint64       // counts the values stored, to give each a version
	size    atomic.Int64 // entries.count, for Len, which takes no lock
	spared  int          // entries given to Timers.spare, less those taken since
}

// lock locks k's stripe, and returns it with k's entry and hash. The entry is nil
// if k is absent or the set is closed.
func (t *Timers[K, V]) lock(k K) (*stripe[K, V], *entry[K, V], uint64) {
	hash := maphash.Comparable(t.seed, k)
	s := &t.stripes[hash>>(64-stripeBits)]
	s.mu.Lock()
	if t.closed.Load() {
		return s, nil, hash
	}
	return s, s.entries.find(hash, k), hash
}

// storeLocked gives e a new value, with a version that no other value of its key
// has had.
func (s *stripe[K, V]) storeLocked(e *entry[K, V], v V) {
	s.writes++
	e.value, e.version = v, s.writes
}

// keys returns the stripe's keys, in buffer's memory if they fit.
func (s *stripe[K, V]) keys(buffer []K) []K {
	buffer = slices.Grow(buffer[:0], int(s.size.Load()))
	s.mu.Lock()
	defer s.mu.Unlock()
	for e := range s.entries.all {
		buffer = append(buffer, e.key)
	}
	return buffer
}

// takeAll empties the stripe, and returns what it held.
func (s *stripe[K, V]) takeAll() *table[K, V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := s.entries
	s.entries = table[K, V]{}
	s.size.Store(0)
	return &entries
}
