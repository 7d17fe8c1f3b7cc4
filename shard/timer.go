package shard

import (
	"time"

	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/internal/invariant"
	"github.com/punctual/punctual/internal/latch"
	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/shard/internal/planner"
)

// ShortSpan is the delay or period below which a timer's wake-up is hardly merged.
const ShortSpan = time.Duration(planner.ShortSpan)

// Init makes n an idle timer of this group.
func (g *Group) Init(n *node.Node, kind node.Kind, a node.Action) {
	n.Init(g.local().tag.With(kind), a)
}

// Arm is Init and Reset in one, for a timer that has its action and that no other
// goroutine can reach. A closed group refuses a Sleep or a Context: the result is
// then false, and n stays as it was.
func (g *Group) Arm(n *node.Node, kind node.Kind, when, now int64) bool {
	p := latch.Hold()
	s := g.shardFor(p)
	if s.collecting.Load() {
		s = g.shardFor(p + 1)
	}
	s.mu.LockInner()
	if s.store == nil && (kind == node.Sleep || kind == node.Context) {
		s.mu.Unlock()
		return false
	}
	n.Prepare(s.tag.With(kind), when)
	sooner := s.addLocked(n, when, when-now)
	s.mu.Unlock()
	s.hastenIf(sooner)
	return true
}

// lock locks n's shard, and returns it with n's tag.
func lock(n *node.Node) (*shard, node.Tag) {
	for {
		tag := n.Tag()
		s := lookup(tag)
		invariant.Yield()
		s.mu.Lock()
		if n.Tag() == tag && !s.retired {
			return s, tag
		}
		s.mu.Unlock()
	}
}

// cancelLocked undoes n's last arming, a value that it sent included, and
// reports whether there was anything to undo.
func (s *shard) cancelLocked(n *node.Node, kind node.Kind) bool {
	if kind == node.Ticker {
		discard(node.Pointer[node.Tick](n.Value).Chan())
	}
	switch {
	case n.Deadline() == 0:
		return kind == node.Chan && discard(n.Value.Chan())
	case s.store == nil:
		s.frozen--
	case !s.store.Remove(n):
		s.mu.Unlock()
		panic("engine: a pending Timer was copied or moved")
	}
	n.Claim()
	return true
}

// discard takes back a value that was sent. Sends happen under the shard's lock,
// so none is in flight.
func discard(c chan time.Time) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Stop makes n idle, and reports whether that kept it from firing.
func Stop(n *node.Node) bool {
	s, tag := lock(n)
	stopped := s.cancelLocked(n, tag.Kind())
	if stopped {
		s.stopped++
	}
	s.mu.Unlock()
	return stopped
}

// Expire is Stop for the timer of a context whose deadline has passed. It counts
// the timer as fired, if the runtime ended the context ahead of our round.
func Expire(n *node.Node) {
	now := n.Tag().Clock().Now()
	s, _ := lock(n)
	if when := n.Deadline(); s.cancelLocked(n, node.Context) {
		s.fired++
		s.lateness.Record(max(now-when, 0))
	}
	s.mu.Unlock()
}

// moveEvery is how often a reset asks which processor it runs on. It is prime, so
// that no small cycle of timers hides one of them for good.
const moveEvery = 7

// Reset arms n for when, and reports whether that kept an earlier arming from
// firing. span is how long from now that is, or the period of a timer that repeats;
// 0 means that it is due.
func Reset(n *node.Node, when, span int64) bool {
	s, tag := lock(n)
	if old := n.Deadline(); old != 0 && old <= when && span >= planner.ShortSpan && tag.CanAllowPostpone() {
		if n.AllowPostpone(); n.Postpone(when) {
			s.mu.Unlock()
			return true
		}
	}
	replaced := s.cancelLocked(n, tag.Kind())
	if s.resets++; s.resets%moveEvery == 0 && !replaced && s.store != nil {
		// An idle timer moves to its user's processor. Otherwise the timers that
		// one goroutine set up would share one lock for life.
		if local := s.group.local(); local != s {
			n.SetTag(n.Tag().MovedTo(local.tag))
			s.mu.Unlock()
			s, _ = lock(n)
			replaced = s.cancelLocked(n, tag.Kind())
		}
	}
	if span == 0 && tag.Kind() == node.Chan && s.store != nil {
		s.fired++
		s.lateness.Record(0)
		send(n.Value.Chan(), time.Now())
		s.mu.Unlock()
		return replaced
	}
	n.SetDeadline(when)
	sooner := s.addLocked(n, when, span)
	s.mu.Unlock()
	s.hastenIf(sooner)
	return replaced
}

// ResetTicker gives a ticker a new period, counted from now. It reports whether the
// ticker's group is open.
func ResetTicker(n *node.Node, period time.Duration, now int64) (open bool) {
	s, _ := lock(n)
	s.cancelLocked(n, node.Ticker)
	tick, sooner := node.Pointer[node.Tick](n.Value), false
	if !tick.Dropped() { // this call may have been the last use of the ticker
		when := clock.Add(now, period)
		tick.Period = period
		n.SetDeadline(when)
		sooner = s.addLocked(n, when, int64(period))
	}
	open = s.store != nil
	s.mu.Unlock()
	s.hastenIf(sooner)
	return open
}

// DropTicker stops a ticker whose channel is unreachable. It detaches the channel
// first, because that may belong to a bubble and must not be touched from outside.
func DropTicker(n *node.Node) {
	s, _ := lock(n)
	node.Pointer[node.Tick](n.Value).Detach()
	if s.cancelLocked(n, node.Ticker) {
		s.stopped++
	}
	s.mu.Unlock()
}

// Deadline returns n's deadline, or 0 if it is idle.
func Deadline(n *node.Node) int64 {
	s, _ := lock(n)
	when := n.Deadline()
	s.mu.Unlock()
	return when
}
