package shard

import (
	"runtime"
	"time"

	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/internal/sys"
	"github.com/punctual/punctual/shard/internal/planner"
)

// This file has the goroutines that the planner's alarms wake. Whichever is first
// leads the round. Each descends from a timer of the runtime, whose goroutine
// inherits nothing from whoever set it.

const (
	// turn is how long a poller that never gets to wait keeps its processor from
	// the goroutines that it has made runnable.
	turn = int64(time.Millisecond)
	// spinTurn is the same for a leader that busy-waits. Yielding wakes a thread, so
	// only Options.Spin makes one wait long enough for it.
	spinTurn = planner.AdvanceMost
)

// poll is the life of the poller, which is a member of the crew.
func (w *waker) poll() {
	g := w.group
	defer g.crew.Leave()
	space := new(scratch)
	var waited bool
	due := func(uintptr) bool {
		due := clock.Real.Now() >= w.pollAt.Load()
		waited = waited || !due
		return due
	}
	for turnStart := clock.Real.Now(); ; {
		waited = false
		w.polled.Wait(due)
		now := clock.Real.Now()
		if waited {
			turnStart = now
		} else if now-turnStart > turn {
			runtime.Gosched()
			now = clock.Real.Now()
			turnStart = now
		}
		switch w.ring(planner.Poller, now) {
		case planner.Leave:
			return
		case planner.Lead:
			if !w.finishAsPoller(w.collect(now, space)) {
				return
			}
		}
	}
}

// finishAsPoller ends a round, and reports whether the caller is still the poller.
func (w *waker) finishAsPoller(t tally) bool {
	g := w.group
	if t.posted && g.elastic {
		if shift := w.serve(); shift != 0 {
			g.queue.Serve()
			return w.served(shift, t.Work)
		}
	}
	w.planAndSummon(planner.Poller, t)
	return true
}

// watch is the life of the watchdog, which is a member of the crew. It runs no
// callback, so that it is always there for the next late round.
func (w *waker) watch() {
	defer w.group.crew.Leave()
	defer watchdogs.Add(-1)
	for {
		w.blocking.Wait()
		now := clock.Real.Now()
		switch w.ring(planner.Watchdog, now) {
		case planner.Leave:
			return
		case planner.Lead:
			w.planAndSummon(planner.Watchdog, w.collectOnce(now))
			wakeSpareThread() // for the runtime's own timers of the contexts that are due
		}
	}
}

// planAndSummon ends the round of a leader that leaves the callbacks to workers.
// Some may be waiting behind a deposed poller, so it always looks.
func (w *waker) planAndSummon(a planner.Alarm, t tally) {
	w.group.queue.Summon()
	w.plan(a, t.Work)
}

// ringTimer runs on a new goroutine when a timer of the runtime goes off. After
// its round it is an ordinary worker.
func (w *waker) ringTimer(a planner.Alarm) {
	g := w.group
	now := g.clock.Now()
	if w.ring(a, now) != planner.Lead {
		return
	}
	defer g.crew.Leave()
	if g.clock == clock.Virtual {
		sys.ClearLabels() // in a bubble, a timer that is due at once does inherit these
	}
	w.reopenTimerfds(now)
	w.plan(a, w.collectOnce(now).Work)
	g.queue.Work()
}

// wakeSpareThread has an idle processor, if there is one, run the runtime's timers that
// are due on a processor that is held up. Starting any goroutine does that.
func wakeSpareThread() { go func() {}() }

func (w *waker) collectOnce(now int64) tally {
	space := scratches.Get().(*scratch)
	defer scratches.Put(space)
	return w.collect(now, space)
}

// collect busy-waits for the round if the leader is a little early, and collects. A
// leader that has come long before it looks at the shards that the round is for,
// since their timers may have been stopped.
func (w *waker) collect(now int64, space *scratch) tally {
	round := w.round.Load()
	for yieldAt := now + spinTurn; now < round && round-now <= w.group.spin; round = w.round.Load() {
		if now >= yieldAt {
			w.group.queue.Summon() // for callbacks behind a poller that this leader has deposed
			runtime.Gosched()
			yieldAt = now + spinTurn
		}
		now = clock.Real.Now()
	}
	if t := w.group.collect(now, round, space); t != (tally{}) {
		return t
	}
	// The round's timers may have been stopped, and so may those of other shards. Their
	// needs would keep the poller and the watchdog, one shard after the other.
	return w.group.collect(now, now+planner.StayWithin, space)
}
