package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/punctual/punctual/internal/clock"
)

// This file is a model of package shard around a real Planner, on simulated time.
// Each method is one step that the shell takes under a lock, so any other step may
// come between two of them. The model knows the planner only by its orders.

const (
	us     = int64(time.Microsecond)
	ms     = int64(time.Millisecond)
	second = int64(time.Second)
	never  = int64(clock.Never)

	// epoch is the time at which a world begins.
	epoch = 10 * second
)

// timer is a pending timer.
type timer struct {
	when    int64
	by      int64 // when its shard must look at it: before when, if it is to be refiled
	span    int64 // what it was armed for, or its period
	ticks   int   // how many more times a leader arms it again
	channel bool  // it has no callback
}

// shard is the timers of one shard, and what it has published.
type shard struct {
	short, long []timer // each sorted by the field by
	need        Need
	hastens     int  // callers that are on their way to Hasten
	led         bool // it is behind, and has a leader of its own
}

// stage is what a goroutine does next.
type stage uint8

const (
	waiting    stage = iota // for its timerfd
	woken                   // it has read the clock, and calls Ring next
	collecting              // it was told to lead
	planning                // it calls Serve or Plan next
	serving                 // it runs callbacks, and calls Served next
)

// goroutine is the poller, the watchdog, or the goroutine of a runtime timer.
type goroutine struct {
	alarm   Alarm
	stage   stage
	now     int64 // its last reading of the clock
	work    Work
	posted  bool
	shift   uint64
	deposed bool // another has been told to lead since it began to serve
}

// system is the part of a world that can be compared with ==.
type system struct {
	planner Planner
	options Options
	now     int64

	set         [Alarms]int64 // the planner's last orders
	expiry      [Alarms]int64 // when each really goes off
	interrupted bool

	opened   bool // the timerfds exist
	refusing bool // the system sets no timerfd for now
	refused  bool // it has refused one
	closed   bool
}

// world is an engine and the system under it.
type world struct {
	system
	shards     []shard
	goroutines []goroutine

	fault  string // the first thing that went wrong
	counts counts
	onFire func(t timer, late int64) // may be nil
}

// counts is what costs CPU.
type counts struct {
	rings, sets [Alarms]int
	starts      int // of pollers and watchdogs
}

func newWorld(shards int, o Options, timerfds bool) *world {
	w := &world{system: system{planner: New(o), options: o, now: epoch}, shards: make([]shard, shards)}
	w.set = w.planner.Orders().At
	w.expiry = w.set
	for i := range w.shards {
		w.shards[i].need = Nothing()
	}
	if timerfds {
		w.open()
	}
	return w
}

// copyTo makes c a copy of w, in memory that c already has.
func (w *world) copyTo(c *world) *world {
	shards, goroutines := slices.Grow(c.shards[:0], len(w.shards))[:len(w.shards)], c.goroutines[:0]
	for i, s := range w.shards {
		s.short, s.long = append(shards[i].short[:0], s.short...), append(shards[i].long[:0], s.long...)
		shards[i] = s
	}
	*c = *w
	c.shards, c.goroutines = shards, append(goroutines, w.goroutines...)
	return c
}

func (w *world) failf(format string, args ...any) {
	if w.fault == "" {
		w.fault = fmt.Sprintf(format, args...)
	}
}

// file adds t, and lowers the need as shard.addLocked does.
func (s *shard) file(t timer) (sooner bool) {
	list, need, by := &s.long, &s.need.Long, t.by
	if t.span < ShortSpan {
		list, need = &s.short, &s.need.Short
	}
	if t.span <= 0 {
		by = Now
	}
	i, _ := slices.BinarySearchFunc(*list, t.by+1, func(t timer, by int64) int { return cmp.Compare(t.by, by) })
	*list = slices.Insert(*list, i, t)
	if s.led || by >= *need {
		return false
	}
	*need, s.need.First = by, min(s.need.First, t.when)
	return true
}

// trueNeed is store.Next. It is later than the published need after a Stop.
func (s *shard) trueNeed() Need {
	need := Nothing()
	if len(s.short) > 0 {
		need.Short, need.First = s.short[0].by, s.short[0].when
	}
	for _, t := range s.long {
		if need.Long = min(need.Long, t.by); t.by >= need.First {
			break
		}
		need.First = min(need.First, t.when)
	}
	return need
}

func (w *world) published() Need {
	need := Nothing()
	for i := range w.shards {
		need = need.Join(w.shards[i].need)
	}
	return need
}

// arm arms t for its span from now. Its field by says how long before that it is refiled.
func (w *world) arm(i int, t timer) {
	t.when = w.now + t.span
	t.by = t.when - t.by
	if s := &w.shards[i]; s.file(t) {
		s.hastens++
	}
}

// stop stops all the timers of a shard, which leaves its need as it is.
func (w *world) stop(i int) {
	s := &w.shards[i]
	s.short, s.long = s.short[:0], s.long[:0]
}

func (w *world) hasten(i int) {
	w.shards[i].hastens--
	w.planner.Hasten(w.shards[i].need, w.now)
	w.obey()
}

func (w *world) open() {
	if !w.opened {
		w.opened, w.expiry[Watchdog] = true, w.now+second
	}
	w.planner.Opened()
}

func (w *world) close() {
	for i := range w.shards {
		w.stop(i)
		w.shards[i].need = Nothing()
	}
	before := w.counts
	w.planner.Close()
	w.obey()
	w.closed = true
	if c := w.counts; c.starts != before.starts || c.sets[Timer] != before.sets[Timer] || c.sets[Backstop] != before.sets[Backstop] {
		w.failf("Close started a goroutine or set a timer of the runtime")
	}
}

// gone reports whether the crew has left, and so has closed the timerfds.
func (w *world) gone() bool {
	member := func(g goroutine) bool { return !g.alarm.OfRuntime() || g.stage > woken }
	return w.closed && !slices.ContainsFunc(w.goroutines, member)
}

// obey is waker.obeyAndUnlock. It reports whether it started a goroutine.
func (w *world) obey() (started bool) {
	for range 2 * Alarms {
		o, ok := w.planner.Orders(), true
		for a, at := range o.At {
			if at != w.set[a] && !w.setAlarm(Alarm(a), at) {
				ok = false
			}
		}
		if o.InterruptPoller {
			w.useTimerfd()
			w.interrupted = true
		}
		if o.StartPoller {
			w.start(Poller)
		}
		if o.StartWatchdog {
			w.start(Watchdog)
		}
		if started = started || o.StartPoller || o.StartWatchdog; ok {
			return started
		}
		w.refused = true
		w.planner.Refused(w.now)
	}
	w.failf("the planner goes on setting timerfds that are refused")
	return started
}

func (w *world) useTimerfd() {
	if !w.opened || w.gone() {
		w.failf("a timerfd is used that is not open")
	}
}

func (w *world) setAlarm(a Alarm, at int64) (ok bool) {
	w.set[a] = at
	if at == never {
		if a != Watchdog { // its timerfd is never unset, and it has no copy of the orders to go by
			w.expiry[a] = never
		}
		return true
	}
	w.counts.sets[a]++
	if !a.OfRuntime() {
		if w.useTimerfd(); w.refusing {
			return false
		}
	}
	w.expiry[a] = max(at, w.now)
	return true
}

func (w *world) start(a Alarm) {
	w.useTimerfd()
	if w.resident(a) >= 0 {
		w.failf("a second %s is started", alarmNames[a])
	}
	w.counts.starts++
	w.goroutines = append(w.goroutines, goroutine{alarm: a})
}

// resident returns the index of the poller or the watchdog, or -1.
func (w *world) resident(a Alarm) int {
	for i := range w.goroutines {
		if g := &w.goroutines[i]; g.alarm == a && !g.deposed {
			return i
		}
	}
	return -1
}

// listens reports whether the alarm has a goroutine to wake.
func (w *world) listens(a Alarm) bool {
	if a.OfRuntime() {
		return true
	}
	i := w.resident(a)
	return i >= 0 && w.goroutines[i].stage == waiting
}

// wakesAt returns the earliest time at which the alarm wakes a goroutine.
func (w *world) wakesAt(a Alarm) int64 {
	switch {
	case !w.listens(a):
		return never
	case a == Poller && w.interrupted:
		return Now
	}
	return w.expiry[a]
}

// wake has an alarm that listens wake its goroutine, and returns the index of that.
// If the alarm has not expired, it stays set.
func (w *world) wake(a Alarm) int {
	w.counts.rings[a]++
	switch expired := w.expiry[a] <= w.now; {
	case expired && a == Watchdog:
		w.expiry[a] = w.now + second
	case expired && a.OfRuntime():
		w.expiry[a] = never
	}
	i := len(w.goroutines)
	if a.OfRuntime() {
		w.goroutines = append(w.goroutines, goroutine{})
	} else {
		i = w.resident(a)
	}
	w.goroutines[i] = goroutine{alarm: a, stage: woken, now: w.now}
	return i
}

// readyAt returns the earliest time of a goroutine's next step. It is in the future
// for a leader that busy-waits for its round.
func (w *world) readyAt(g *goroutine) int64 {
	switch {
	case g.stage == waiting:
		return never
	case g.stage == collecting && w.spins(g):
		return w.planner.Round()
	}
	return Now
}

func (w *world) spins(g *goroutine) bool {
	round := w.planner.Round()
	return g.now < round && round-g.now <= w.options.Spin+AdvanceMost
}

// step has a goroutine that is ready take its next step.
func (w *world) step(i int) {
	g := &w.goroutines[i]
	switch g.stage {
	case woken:
		w.ring(i)
	case collecting:
		w.collect(g)
	case planning:
		if g.alarm == Poller && g.posted {
			if g.shift = w.planner.Serve(w.now); g.shift != 0 {
				g.stage, g.now = serving, w.now
			}
			g.posted = false
			w.obey()
			return
		}
		w.planner.Plan(g.alarm, w.published(), g.work, w.now)
		w.obey()
		w.finish(i, !w.goroutines[i].alarm.OfRuntime())
	case serving:
		poller := w.planner.Served(g.shift, w.published(), g.work, w.now)
		if poller == g.deposed {
			w.failf("Served returned %t to a poller for which deposed is %t", poller, g.deposed)
		}
		w.obey()
		w.finish(i, poller)
	}
}

// finish sends a goroutine back to its timerfd, or ends it.
func (w *world) finish(i int, stays bool) {
	if stays {
		w.goroutines[i] = goroutine{alarm: w.goroutines[i].alarm}
	} else {
		w.goroutines = slices.Delete(w.goroutines, i, i+1)
	}
}

func (w *world) ring(i int) {
	g := w.goroutines[i]
	w.interrupted = w.interrupted && g.alarm != Poller
	verdict := w.planner.Ring(g.alarm, g.now)
	if w.obey() {
		w.failf("Ring started a goroutine")
	}
	if verdict != Lead {
		w.finish(i, verdict == Ignore && !g.alarm.OfRuntime())
		return
	}
	if w.gone() {
		w.failf("a leader joins a crew that has left")
	}
	w.goroutines[i].stage = collecting
	for j := range w.goroutines {
		if other := &w.goroutines[j]; other.stage == serving {
			other.deposed = true
		}
	}
}

// collect is waker.collect.
func (w *world) collect(g *goroutine) {
	if w.spins(g) {
		g.now = w.now
	}
	if w.collectUpTo(min(max(w.planner.Round(), g.now), never-1), g); g.work.Fired == 0 {
		w.collectUpTo(g.now+StayWithin, g)
	}
	g.stage = planning
}

func (w *world) collectUpTo(horizon int64, g *goroutine) {
	for i := range w.shards {
		if s := &w.shards[i]; s.need.By() <= horizon {
			w.collectShard(s, g)
		}
	}
}

func (w *world) collectShard(s *shard, g *goroutine) {
	for _, list := range [...]*[]timer{&s.short, &s.long} {
		for len(*list) > 0 && (*list)[0].by <= g.now {
			t := (*list)[0]
			*list = (*list)[1:]
			if t.when <= g.now {
				w.fire(t, g)
				if t.ticks--; t.ticks < 0 {
					continue
				}
				t.when = clock.NextTick(t.when, g.now, time.Duration(t.span))
			}
			t.by = t.when
			s.file(t)
		}
	}
	s.need = s.trueNeed()
}

func (w *world) fire(t timer, g *goroutine) {
	g.work.Fired++
	g.work.Woke = g.work.Woke || t.channel
	g.posted = g.posted || !t.channel
	if w.onFire != nil {
		w.onFire(t, w.now-t.when)
	}
}

// fallBehind gives a shard a leader of its own, as a leader does that finds more in it
// than fits a batch.
func (w *world) fallBehind(i int) { w.shards[i].led, w.shards[i].need = true, Nothing() }

// catchUp is the last step of a shard's own leader.
func (w *world) catchUp(i int) {
	s := &w.shards[i]
	w.collectShard(s, &goroutine{now: w.now})
	s.led = false
	s.hastens++
}

var alarmNames = [Alarms]string{Poller: "poller", Watchdog: "watchdog", Timer: "timer", Backstop: "backstop"}

// String describes the world, with times counted from the epoch.
func (w *world) String() string {
	text := fmt.Sprintf("at %s: need %s, round %s", show(w.now), show(w.published().By()), show(w.planner.Round()))
	for a, name := range alarmNames {
		text += fmt.Sprintf(", %s %s", name, show(w.set[a]))
	}
	for _, g := range w.goroutines {
		text += fmt.Sprintf("; %s %s", alarmNames[g.alarm], [...]string{"waiting", "woken", "collecting", "planning", "serving"}[g.stage])
	}
	return text
}

func show(at int64) string {
	switch at {
	case Now:
		return "now"
	case never:
		return "never"
	}
	return time.Duration(at - epoch).String()
}
