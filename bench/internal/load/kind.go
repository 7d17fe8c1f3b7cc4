package load

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/peer"
)

// Kinds of timer.
const (
	KindFunc    = "func"
	KindChan    = "chan"
	KindContext = "context"
	KindEvery   = "every"
	KindKeyed   = "keyed"
	KindSleep   = "sleep"
)

// Kinds lists every kind of timer.
var Kinds = []string{KindFunc, KindChan, KindContext, KindEvery, KindKeyed, KindSleep}

// afterFunc arms a one-shot timer of any kind so that f runs when it fires.
type afterFunc func(d time.Duration, f func()) peer.Timer

// connect sets the functions through which r arms its kind of timer on p. It
// fails if p lacks something that the load needs.
func (r *run) connect(p peer.Peer) error {
	kind := r.spec.Kind
	if keys, ok := p.(peer.Keys); ok && kind == KindKeyed {
		return r.connectKeys(keys)
	}
	if heartbeats, ok := p.(peer.Heartbeats); ok && kind == KindEvery {
		r.every = heartbeats.Every
		return nil
	}
	if r.arm = armer(p, kind); r.arm == nil {
		return fmt.Errorf("it has no timers of --kind %s; leave it out of --peers, or write another kind", kind)
	}
	funcs, ok := p.(peer.Funcs)
	if !ok && r.spec.Pending > 0 {
		return errors.New("it has no callback timers, which --pending needs; leave it out of --peers")
	}
	fired := func() { r.farFired.Add(1) }
	r.armFar = func(_ int, d time.Duration) { funcs.AfterFunc(d, fired) }
	return nil
}

// armer returns how p arms a timer of a kind that needs no shared state, or nil
// if it cannot.
func armer(p peer.Peer, kind string) afterFunc {
	if funcs, ok := p.(peer.Funcs); ok && kind == KindFunc {
		return funcs.AfterFunc
	}
	if channels, ok := p.(peer.Channels); ok && kind == KindChan {
		return func(d time.Duration, f func()) peer.Timer {
			t := &chanTimer{f: f, stopped: make(chan struct{})}
			t.timer, t.c = channels.NewTimer(d)
			go t.wait()
			return t
		}
	}
	if contexts, ok := p.(peer.Contexts); ok && kind == KindContext {
		return func(d time.Duration, f func()) peer.Timer {
			t := new(contextTimer)
			t.ctx, t.cancel = contexts.WithTimeout(context.Background(), d)
			go t.wait(f)
			return t
		}
	}
	if sleeper, ok := p.(peer.Sleepers); ok && kind == KindSleep {
		return func(d time.Duration, f func()) peer.Timer {
			t, deadline := new(sleepTimer), meter.Now()+d
			go func() {
				// The time that this goroutine took to start is no lateness.
				sleeper.Sleep(deadline - meter.Now())
				if !t.over.Swap(true) {
					f()
				}
			}()
			return t
		}
	}
	return nil
}

// chanTimer is a channel timer with a goroutine that selects on it.
type chanTimer struct {
	timer   peer.Timer
	c       <-chan time.Time
	stopped chan struct{}
	f       func()
}

func (t *chanTimer) wait() {
	select {
	case <-t.c:
		t.f()
	case <-t.stopped:
	}
}

// Stop may be called once.
func (t *chanTimer) Stop() bool {
	pending := t.timer.Stop()
	if pending {
		close(t.stopped)
	}
	return pending
}

func (t *chanTimer) Reset(d time.Duration) bool {
	pending := t.timer.Reset(d)
	if !pending {
		go t.wait() // the last waiter has taken its value and left
	}
	return pending
}

// contextTimer is a deadline context with a goroutine that waits for it.
type contextTimer struct {
	ctx    context.Context
	cancel context.CancelFunc
}

func (t *contextTimer) wait(f func()) {
	defer t.cancel()
	<-t.ctx.Done()
	if errors.Is(t.ctx.Err(), context.DeadlineExceeded) {
		f()
	}
}

func (t *contextTimer) Stop() bool {
	t.cancel()
	return errors.Is(t.ctx.Err(), context.Canceled)
}

func (*contextTimer) Reset(time.Duration) bool {
	panic("load: Spec.Check lets no context be reset")
}

// sleepTimer is a goroutine that sleeps once.
type sleepTimer struct{ over atomic.Bool }

// Stop gives up on the sleep, which nothing can cut short. Only the end of a run
// calls it.
func (t *sleepTimer) Stop() bool { return !t.over.Swap(true) }

func (*sleepTimer) Reset(time.Duration) bool {
	panic("load: Spec.Check lets no sleep be reset")
}
