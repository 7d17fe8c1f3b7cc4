package load

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/punctual/punctual/bench/internal/peer"
)

// keySet makes timers of a peer's keys. Every arming gets a new key, as a
// server's requests have. The keys below Spec.Pending are the far ones.
type keySet struct {
	keyed     peer.Keyed
	resetter  peer.KeyResetter // nil if the load makes no resets
	next      atomic.Int64
	callbacks *xsync.MapOf[int, func()] // of the pending keys but the far ones
}

func (r *run) connectKeys(p peer.Keys) error {
	set := &keySet{callbacks: xsync.NewMapOf[int, func()]()}
	set.next.Store(int64(r.spec.Pending))
	keyed, err := p.NewKeyed(func(key int) {
		switch f, pending := set.callbacks.LoadAndDelete(key); {
		case pending:
			f()
		case key < r.spec.Pending:
			r.farFired.Add(1)
		default:
			r.book.Double()
		}
	})
	if err != nil {
		return err
	}
	set.keyed = keyed
	if r.spec.Resets > 0 {
		if set.resetter, _ = keyed.(peer.KeyResetter); set.resetter == nil {
			return errors.New("it cannot reset a key, which --resets needs; leave it out of --peers")
		}
	}
	r.armFar = keyed.Set
	r.arm = func(d time.Duration, f func()) peer.Timer { return &keyTimer{set, set.add(d, f), f} }
	return nil
}

// add sets a new key that runs f, and returns it.
func (s *keySet) add(d time.Duration, f func()) int {
	key := int(s.next.Add(1) - 1)
	s.callbacks.Store(key, f)
	s.keyed.Set(key, d)
	return key
}

// keyTimer is one key of a keySet.
type keyTimer struct {
	set *keySet
	key int
	f   func()
}

func (t *keyTimer) Stop() bool {
	if !t.set.keyed.Cancel(t.key) {
		return false
	}
	// A peer that cannot tell says true of a key that has just expired.
	_, pending := t.set.callbacks.LoadAndDelete(t.key)
	return pending
}

// Reset sets another key if this one has expired, as a timer would be armed again.
func (t *keyTimer) Reset(d time.Duration) bool {
	if t.set.resetter.Reset(t.key, d) {
		return true
	}
	t.key = t.set.add(d, t.f)
	return false
}
