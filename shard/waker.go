package shard

import (
	"sync/atomic"
	"time"

	"github.com/punctual/punctual/internal/alarm"
	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/internal/dispatch"
	"github.com/punctual/punctual/internal/invariant"
	"github.com/punctual/punctual/internal/latch"
	"github.com/punctual/punctual/shard/internal/planner"
)

// mostWatchdogs bounds the threads that all the engines of a process hold, as the
// runtime ends a program that has too many. Further engines go without a poller and
// a watchdog, which costs them some CPU and leaves them behind long handlers.
const mostWatchdogs = 128

// watchdogs counts those of all engines.
var watchdogs atomic.Int32

// waker passes a group's events to its planner, and carries out the orders. Each
// method below is one event, under one hold of the lock.
type waker struct {
	group *Group

	// Copies of what the planner said, for goroutines that wait without the lock.
	pollAt atomic.Int64 // when the poller is to stop waiting
	round  atomic.Int64 // when the next round is planned

	mu              latch.Mutex // guards the rest
	planner         planner.Planner
	set             [planner.Alarms]int64 // what each alarm was last set for
	timer, backstop alarm.Timer
	interrupted     bool // polled must be resumed before the poller waits again
	rounds          uint64

	timerfds
}

func newWaker(g *Group, o planner.Options) *waker {
	w := &waker{group: g, planner: planner.New(o)}
	w.timer.Ring = func() { w.ringTimer(planner.Timer) }
	w.backstop.Ring = func() { w.ringTimer(planner.Backstop) }
	w.set = w.planner.Orders().At
	w.pollAt.Store(clock.Never)
	w.round.Store(clock.Never)
	w.reopenTimerfds(g.clock.Now())
	return w
}

// hasten follows a change of s's need to sooner.
func (w *waker) hasten(s *shard) {
	invariant.Yield()
	w.mu.Lock()
	w.planner.Hasten(s.published(), w.group.clock.Now())
	w.obeyAndUnlock()
}

// ring follows the waking of an alarm's goroutine. If that of a runtime timer is
// to lead, it has joined the crew.
func (w *waker) ring(a planner.Alarm, now int64) planner.Verdict {
	invariant.Yield()
	w.mu.Lock()
	if a == planner.Poller && w.interrupted {
		w.interrupted = false
		w.polled.Resume()
	}
	verdict := w.planner.Ring(a, now)
	if verdict == planner.Lead {
		w.rounds++
		if a.OfRuntime() {
			w.group.crew.Join()
		}
	}
	w.obeyAndUnlock()
	return verdict
}

func (w *waker) plan(a planner.Alarm, work planner.Work) {
	invariant.Yield()
	w.mu.Lock()
	w.planner.Crowded(watchdogs.Load() >= mostWatchdogs)
	w.planner.Plan(a, w.group.need(), work, w.group.clock.Now())
	w.obeyAndUnlock()
}

func (w *waker) serve() (shift uint64) {
	invariant.Yield()
	w.mu.Lock()
	shift = w.planner.Serve(clock.Real.Now())
	w.obeyAndUnlock()
	return shift
}

func (w *waker) served(shift uint64, work planner.Work) (poller bool) {
	invariant.Yield()
	w.mu.Lock()
	poller = w.planner.Served(shift, w.group.need(), work, clock.Real.Now())
	w.obeyAndUnlock()
	return poller
}

func (w *waker) close() {
	w.mu.Lock()
	w.planner.Close()
	w.obeyAndUnlock()
}

func (w *waker) addTo(st *dispatch.Stats) {
	w.mu.Lock()
	st.Wakeups, st.Coarse = w.rounds, w.group.clock == clock.Real && !w.planner.Precise()
	w.mu.Unlock()
}

// obeyAndUnlock carries out the planner's orders.
func (w *waker) obeyAndUnlock() {
	for !w.obeyLocked(w.planner.Orders()) {
		w.planner.Refused(w.group.clock.Now())
	}
	if round := w.planner.Round(); round != w.round.Load() {
		w.round.Store(round)
	}
	w.mu.Unlock()
}

// obeyLocked returns false if the system refused to set a timerfd.
func (w *waker) obeyLocked(o planner.Orders) (ok bool) {
	ok = true
	// The runtime's timers go first, so that they are due when a timerfd wakes a
	// thread for them.
	for _, a := range [...]planner.Alarm{planner.Timer, planner.Backstop, planner.Poller, planner.Watchdog} {
		if at := o.At[a]; at != w.set[a] {
			w.set[a] = at
			err := w.setLocked(a, at)
			ok = ok && err == nil
		}
	}
	if o.InterruptPoller {
		w.interrupted = true
		w.polled.Interrupt()
	}
	if o.StartWatchdog {
		w.group.crew.Join()
		watchdogs.Add(1)
		go w.watch()
	}
	if o.StartPoller {
		w.group.crew.Join()
		go w.poll()
	}
	return ok
}

func (w *waker) setLocked(a planner.Alarm, at int64) error {
	var d time.Duration
	if at != planner.Now && at != clock.Never {
		d = time.Duration(at - w.group.clock.Now())
	}
	// A timerfd is never unset. An expiry that nobody wants costs no more than the
	// call would, and is usually replaced or over already.
	switch a {
	case planner.Timer:
		setTimer(&w.timer, at, d)
		if at != clock.Never && d <= 0 && w.group.clock == clock.Real {
			wakeSpareThread() // the runtime does not if this processor has an overdue timer already
		}
	case planner.Backstop:
		setTimer(&w.backstop, at, d)
	case planner.Poller:
		if w.pollAt.Store(at); at != clock.Never {
			return w.polled.Set(d)
		}
	default:
		if at != clock.Never {
			return w.blocking.Set(d)
		}
	}
	return nil
}

func setTimer(t *alarm.Timer, at int64, d time.Duration) {
	if at == clock.Never {
		t.Stop()
	} else {
		t.Set(at, d)
	}
}
