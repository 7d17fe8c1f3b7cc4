package shard

import (
	"sync/atomic"

	"github.com/punctual/punctual/internal/dispatch"
	"github.com/punctual/punctual/internal/latch"
	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/internal/sys"
	"github.com/punctual/punctual/shard/internal/planner"
	"github.com/punctual/punctual/shard/internal/store"
)

// shard holds the timers that were armed on one processor. No user's code runs
// under mu.
type shard struct {
	_ sys.CacheLine

	// Set once.
	tag   node.Tag
	group *Group

	// A copy of need that leaders read without the lock. It is written under mu.
	short, long, first atomic.Int64

	_ sys.CacheLine

	// collecting is a hint that a leader holds mu. That takes microseconds, so a new
	// timer goes to the next shard meanwhile.
	collecting atomic.Bool

	mu    latch.Mutex  // guards the rest
	store *store.Store // nil once the shard is closed
	// need is when the shard has asked for a round. Stop leaves it as it is, so it
	// may be too early. While the shard has a leader of its own it is all zero, so
	// that no arming asks for a round, and the copy above says that none is needed.
	need    planner.Need
	stopped uint64
	resets  uint32 // that took the lock
	retired bool   // the engine was closed and collected; see gone
	frozen  int    // timers of a closed shard: pending for good, and filed nowhere

	fired    uint64
	lateness dispatch.Lateness // of the timers that need no worker

	_ sys.CacheLine
}

// published returns the shard's need, without its lock.
func (s *shard) published() planner.Need {
	return planner.Need{Short: s.short.Load(), Long: s.long.Load(), First: s.first.Load()}
}

func (s *shard) publishLocked(need planner.Need) {
	s.need = need
	s.short.Store(need.Short)
	s.long.Store(need.Long)
	s.first.Store(need.First)
}

// addLocked files a timer whose deadline has been set to when. span is how long it
// was armed for, or its period. If the result is true the shard needs a round sooner
// than before, and the caller must pass that to hastenIf.
func (s *shard) addLocked(n *node.Node, when, span int64) (sooner bool) {
	if s.store == nil {
		s.frozen++
		return false
	}
	if span >= planner.ShortSpan {
		by := s.store.AddLong(n, when)
		if by >= s.need.Long {
			return false
		}
		s.need.Long = by
	} else {
		s.store.AddShort(n, when)
		by := when
		if span <= 0 {
			by = planner.Now
		}
		if by >= s.need.Short {
			return false
		}
		s.need.Short = by
	}
	s.need.First = min(s.need.First, when)
	s.publishLocked(s.need)
	return true
}

// hastenIf tells the waker, after the lock is released, that the shard needs a round sooner.
func (s *shard) hastenIf(sooner bool) {
	if sooner {
		s.group.waker.hasten(s)
	}
}

func (s *shard) addTo(st *dispatch.Stats) {
	s.mu.Lock()
	st.Pending += s.frozen
	if s.store != nil {
		st.Pending += s.store.Len()
	}
	st.Fired += s.fired
	st.Stopped += s.stopped
	st.Lateness.Merge(&s.lateness)
	s.mu.Unlock()
}
