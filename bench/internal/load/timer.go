package load

import (
	"cmp"
	"sync"
	"time"

	"github.com/punctual/punctual/bench/internal/ledger"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/peer"
)

// timer is the harness's account of one of the peer's timers. Only the peer's
// callback and the producer's agenda refer to it, so it goes when they are done
// with it. Times count from the start of the run.
type timer struct {
	run *run

	// The producer alone uses these.
	handle peer.Timer
	delay  time.Duration
	armed  time.Duration // when the last arming was planned for
	resets int32         // still to be made
	cancel bool          // stop it after the resets

	mu   sync.Mutex // guards the rest; only a firing that races the producer meets it
	slot ledger.Slot
	// second is the arming that a reset added by coming too late to replace the
	// first. It is nil otherwise. No reset follows such a one.
	second *ledger.Slot
}

func (t *timer) deadline() time.Duration { return t.armed + t.delay }

// fire is the peer's callback. It ends the oldest arming that is still open.
func (t *timer) fire() {
	t.mu.Lock()
	slot := &t.slot
	if t.second != nil && !slot.Open() {
		slot = t.second
	}
	// Posted under the lock, so that two callbacks meet their deadlines in order.
	t.run.book.Fire(slot)
	t.mu.Unlock()
	t.run.work()
}

// reset arms t again as planned for the time at, unless it has fired. It
// reports whether that replaced the pending arming.
func (t *timer) reset(at time.Duration) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.slot.Open() {
		return false
	}
	t.armed = at
	due := t.run.start + t.deadline()
	if t.handle.Reset(due - meter.Now()) {
		t.slot.Due = due
		return true
	}
	t.second = &ledger.Slot{Due: due}
	t.run.book.Arm()
	return false
}

// stop reports whether it kept t's last arming from firing.
func (t *timer) stop() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	slot := cmp.Or(t.second, &t.slot)
	if !slot.Open() || !t.handle.Stop() {
		return false
	}
	t.run.book.Cancel(slot)
	return true
}
