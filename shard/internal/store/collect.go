package store

import (
	"github.com/punctual/punctual/heap"
	"github.com/punctual/punctual/internal/invariant"
	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/wheel"
)

// Due is a timer that Collect has taken out and claimed.
type Due struct {
	Node *node.Node
	When int64
}

// Collect takes out at most limit timers that are due at now, and appends them to
// dst. Its work is bounded, so it may stop short: it has given all that is due
// once Next is later than now. It also moves on the young timers if Next would ask
// for that by the time horizon, which is not before now.
func (s *Store) Collect(now, horizon int64, dst []Due, limit int) []Due {
	end := len(dst) + limit
	if s.wheel == nil {
		return s.collectInOrder(now, dst, end)
	}
	if s.young.next() <= horizon {
		s.ageYoung()
	}
	// Short timers get half the room at first, so that neither sort can keep the
	// other waiting for ever by arming again and again.
	dst = s.collectHeap(&s.short, now, dst, limit/2)
	dst = s.collectHeap(&s.near, now, dst, end-len(dst))
	dst = s.collectWheel(now, dst, end-len(dst))
	return s.collectHeap(&s.short, now, dst, end-len(dst))
}

// collectInOrder merges the two heaps. Of two equal deadlines the long timer goes
// first, because it was armed further from that deadline, and so earlier.
func (s *Store) collectInOrder(now int64, dst []Due, end int) []Due {
	for range end - len(dst) {
		h := &s.near
		if earliest(&s.short) < earliest(h) {
			h = &s.short
		}
		if earliest(h) > now {
			break
		}
		dst = s.collectHeap(h, now, dst, 1)
	}
	return dst
}

func (s *Store) ageYoung() {
	for moved := 0; moved < agingStep && s.young.len > 0; {
		if n := s.young.shift(); n != nil {
			s.age(n)
			moved++
		}
	}
	if s.young.len == 0 {
		s.young.restart()
	}
}

func (s *Store) collectHeap(h *heap.Heap[node.Action], now int64, dst []Due, limit int) []Due {
	for ; limit > 0 && earliest(h) <= now; limit-- {
		e, _ := h.Pop()
		dst = s.claim(asNode(e), now, dst)
	}
	return dst
}

// collectWheel takes the whole of the present tick from the wheel. What is due in
// it goes out unsorted, and the rest into near.
func (s *Store) collectWheel(now int64, dst []Due, limit int) []Due {
	s.scratch = s.wheel.Collect(endOfTick(now), s.scratch[:0], limit)
	for _, e := range s.scratch {
		dst = s.claim(asNode(e), now, dst)
	}
	clear(s.scratch)
	return dst
}

func endOfTick(at int64) int64 { return at | (wheel.Tick - 1) }

// claim appends a timer that was taken out to dst, or files it again as a long
// timer if it is not due, as after a postponement.
func (s *Store) claim(n *node.Node, now int64, dst []Due) []Due {
	when := n.Claim()
	invariant.Check(when != 0, "a filed timer is pending")
	switch {
	case when <= now:
		return append(dst, Due{n, when})
	case when <= endOfTick(now) || s.wheel == nil:
		n.SetDeadline(when)
		s.near.Push(asHeapEntry(n), when)
	default:
		s.wheel.Add(asWheelEntry(n), when)
	}
	return dst
}
