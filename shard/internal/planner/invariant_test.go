package planner

import "time"

// What users are promised. The tests go by these and not by the tuning constants,
// except for the two that the invariant names.
const (
	promisedLong  = 500 * us // the most that merging adds to a timer
	promisedShort = 100 * us // the same, to one that was armed for under promisedSpan
	promisedSpan  = 2 * ms
	promisedHold  = 1 * ms   // the most that a goroutine holds up a timer, while a processor is free
	promisedRest  = 100 * ms // no goroutine is left this long after nothing is due within a second
)

// merging returns the most that may be added to a timer that was armed for span.
func (w *world) merging(span int64) int64 {
	switch {
	case span <= 0:
		return 0
	case w.options.Slack > 0:
		return w.options.Slack - 1
	case w.options.Spin > 0:
		return 0
	case span < promisedSpan:
		return promisedShort
	}
	return promisedLong
}

// leadsAt returns when the alarm will start a round if nothing else happens, or never.
// It must be set, somebody must listen to it, and the planner must accept its ring.
func (w *world) leadsAt(a Alarm) int64 {
	at := w.wakesAt(a)
	if a == Poller && at != never { // after an interruption it waits again
		at = w.expiry[a]
	}
	for i := range w.goroutines {
		switch g := &w.goroutines[i]; {
		case g.alarm != a || g.deposed || g.stage == waiting:
		case g.stage == woken && g.now >= w.set[a]:
			at = g.now
		default: // it runs no user's code before it listens again
			at = min(at, w.expiry[a])
		}
	}
	if probe := w.planner; at == never || probe.Ring(a, at) != Lead {
		return never
	}
	return at
}

// checkInvariant checks the three cases at the top of planner.go.
func (w *world) checkInvariant() {
	covered := false
	for i := range w.goroutines {
		switch g := &w.goroutines[i]; {
		case g.stage == collecting || g.stage == planning:
			covered = true
		case g.stage == serving && !g.deposed:
			covered = true
			if min(w.leadsAt(Watchdog), w.leadsAt(Backstop)) > max(g.now+min(guardMost, promisedHold), w.now) {
				w.failf("the poller has served since %s, with no guard", show(g.now))
			}
		}
	}
	if covered {
		return
	}

	need := Nothing()
	for i := range w.shards {
		if s := &w.shards[i]; s.hastens == 0 {
			need = need.Join(s.need)
		}
	}
	if need.By() == never {
		return
	}
	by := w.now
	if need.Short != Now {
		by = max(by, min(min(need.Short, never/2)+w.merging(1), min(need.Long, never/2)+w.merging(promisedSpan)))
	}
	ofRuntime := min(w.leadsAt(Timer), w.leadsAt(Backstop))
	switch {
	case ofRuntime > by && min(w.leadsAt(Poller), w.leadsAt(Watchdog)) > by:
		w.failf("a round is needed by %s, and no alarm will start it", show(by))
	case ofRuntime > by+backstopMost:
		w.failf("a round is needed by %s, and no timer of the runtime backs it up", show(by))
	}
}

// load is how the rest of the process treats an engine that is left to run.
type load struct {
	name     string
	delay    [Alarms]int64 // from an alarm's expiry until its goroutine runs
	callback int64         // how long a round's callbacks take
	allowed  int64         // what that may add to a timer
}

var (
	idleProcess   = load{name: "an idle process"}
	slowCallbacks = load{name: "slow callbacks", callback: 30 * ms, allowed: promisedHold}
	// The goroutines of timerfds get a processor long after any bound on lateness.
	noProcessor = load{name: "no free processor", delay: [Alarms]int64{Poller: second, Watchdog: second}, allowed: backstopMost}
)

// next returns the step that comes first under the load, and its time.
func (w *world) next(l *load) (e event, at int64) {
	at = never
	for i := range w.goroutines {
		g := &w.goroutines[i]
		ready := w.readyAt(g)
		if g.stage == serving {
			ready = g.now + l.callback
		}
		if ready < at {
			e, at = event{kind: steps, index: i}, ready
		}
	}
	for a := range Alarms {
		if wakes := w.wakesAt(a); wakes != never && wakes+l.delay[a] < at {
			e, at = event{kind: rings, index: int(a)}, wakes+l.delay[a]
		}
	}
	return e, max(at, w.now)
}

// hastenAll ends the calls that are under way on the shards.
func (w *world) hastenAll() {
	for i := range w.shards {
		if w.shards[i].led {
			w.catchUp(i)
		}
		for w.shards[i].hastens > 0 {
			w.hasten(i)
		}
	}
}

// runUntil lets the world run under a load, and calls passing, unless that is nil,
// before the clock moves.
func (w *world) runUntil(end int64, l *load, passing func(to int64)) {
	for stepsAtOnce := 0; w.fault == ""; stepsAtOnce++ {
		e, at := w.next(l)
		if to := min(at, end); to > w.now {
			if passing != nil {
				passing(to)
			}
			w.now, stepsAtOnce = to, 0
		}
		if at > end {
			return
		}
		if w.apply(e); stepsAtOnce > 200 {
			w.failf("rounds follow each other without end")
		}
	}
}

// firstDue returns the earliest deadline.
func (w *world) firstDue() int64 {
	first := never
	for i := range w.shards {
		first = min(first, w.shards[i].trueNeed().First)
	}
	return first
}

// checkLiveness leaves the world to run. Every timer must fire within the promised
// time, counted from now if it is overdue, and then all must come to rest.
func (w *world) checkLiveness(l *load) {
	begin := w.now
	w.onFire = func(t timer, late int64) {
		if late < 0 || w.now > max(t.when, begin)+w.merging(max(t.span, 1))+l.allowed {
			w.failf("under %s from %s, a timer for %s fires %v late", l.name, show(begin), show(t.when), time.Duration(late))
		}
	}
	needed := begin // the last time that a timer was due within a second
	w.hastenAll()
	w.runUntil(begin+4*farSpan, l, func(to int64) {
		for _, g := range w.goroutines {
			if g.stage == serving && !g.deposed && to > max(g.now, begin)+promisedHold {
				w.failf("under %s, callbacks wait behind one that began at %s until %s", l.name, show(g.now), show(to))
			}
		}
		near := w.firstDue() - second
		limit := needed + promisedRest + l.allowed + l.callback + l.delay[Watchdog] + w.options.Slack
		if w.refused { // a watchdog that cannot be woken waits for its timerfd to repeat
			limit += second
		}
		if near > w.now && min(to, near) > limit && (w.resident(Poller) >= 0 || w.resident(Watchdog) >= 0) {
			w.failf("under %s, a goroutine is there at %s, and nothing has been near since %s", l.name, show(min(to, near)), show(needed))
		}
		if near <= to {
			needed = to
		}
	})
	if first := w.firstDue(); first != never {
		w.failf("under %s, a timer for %s never fires", l.name, show(first))
	}
	if _, at := w.next(l); at != never {
		w.failf("under %s, an engine with no timer wakes at %s", l.name, show(at))
	}
}
