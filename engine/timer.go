package engine

import (
	"time"

	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/shard"
)

// Timer is a single event: a callback, or a send on C. It is 32 bytes, and must
// not be copied or moved once made. Any goroutine may call any method at any
// time, and all but When panic on a zero Timer.
type Timer struct {
	// C receives the time of firing. It is nil for a callback timer.
	C <-chan time.Time

	node node.Node
}

// AfterFunc calls f on a worker once d has passed. A delay of zero or less is
// due now. It allocates only the Timer, takes O(1), and panics if f is nil.
func (e *Engine) AfterFunc(d time.Duration, f func()) *Timer {
	g, now := e.enter()
	return newFuncTimer(g, clock.Add(now, d), now, f)
}

// AtFunc is [Engine.AfterFunc] for a point in time; a past one means now. If at
// has no monotonic reading it is converted at the call, so a later step of the
// wall clock does not move the timer.
func (e *Engine) AtFunc(at time.Time, f func()) *Timer {
	g, now := e.enter()
	return newFuncTimer(g, max(clockOf(g).At(at), now), now, f)
}

func newFuncTimer(g *shard.Group, when, now int64, f func()) *Timer {
	checkCallback(f)
	// The first touch of new memory must be a write. A read, even a nil check,
	// makes Linux map a fresh page twice, and interrupt every core in between.
	t := &Timer{node: node.Node{Value: node.FuncAction(f)}}
	if g == nil {
		t.borrow(time.AfterFunc(time.Duration(when-now), f), when)
	} else {
		g.Arm(&t.node, node.Func, when, now)
	}
	return t
}

func checkCallback(f func()) {
	if f == nil {
		panic("engine: nil callback")
	}
}

// InitTimer makes t, in the caller's memory, a stopped timer that calls f. Reset
// arms it. It allocates nothing, so a Timer can be a field of a connection.
//
// A stopped or fired timer may be initialised again, though its earlier callback
// may still run; no other goroutine may be calling its methods meanwhile.
// InitTimer panics if t is pending or f is nil.
func (e *Engine) InitTimer(t *Timer, f func()) {
	checkCallback(f)
	t.init(e.groupToInit(), node.Func, node.FuncAction(f))
}

// groupToInit is groupOn for a call that arms nothing. Only the default engine
// needs the caller's clock for that.
func (e *Engine) groupToInit() *shard.Group {
	if g := e.group.Load(); g != nil && e != &std {
		return g
	}
	return e.groupOn(clock.Here())
}

// init makes t a stopped timer of g. kind is Func or Method.
func (t *Timer) init(g *shard.Group, kind node.Kind, a node.Action) {
	if t.deadline() != 0 {
		panic("engine: InitTimer of a pending Timer; stop it first")
	}
	t.C = nil
	if g != nil {
		g.Init(&t.node, kind, a)
		return
	}
	var f func()
	if kind == node.Method {
		f = (*node.Pointer[node.Job](a)).Fire
	} else {
		f = a.Func()
	}
	stopped := time.AfterFunc(clock.Never, f)
	stopped.Stop()
	t.borrow(stopped, 0)
}

// NewTimer sends the time on the timer's channel once d has passed. If d is zero
// or less the value is there when it returns. The send needs no worker. It
// allocates the Timer and its channel, which stay until it fires or is stopped.
func (e *Engine) NewTimer(d time.Duration) *Timer {
	g, now := e.enter()
	t, when := new(Timer), clock.Add(now, d)
	if g == nil {
		borrowed := time.NewTimer(d)
		t.C = borrowed.C
		t.borrow(borrowed, when)
		return t
	}
	c := make(chan time.Time, 1)
	t.C = c
	if d > 0 {
		t.node.Value = node.ChanAction(c)
		g.Arm(&t.node, node.Chan, when, now)
	} else {
		g.Init(&t.node, node.Chan, node.ChanAction(c))
		shard.Reset(&t.node, now, 0)
	}
	return t
}

// After returns the channel of a new timer. Nobody can stop that timer, so a
// delay of a second or more goes to time.After, whose abandoned timers are
// collected. Stats and Close do not see those.
func (e *Engine) After(d time.Duration) <-chan time.Time {
	if d >= time.Second {
		return time.After(d)
	}
	return e.NewTimer(d).C
}

// Stop keeps the timer from firing, and reports whether it did. If it returns
// false for an armed callback timer, the callback has run or will; Stop does not
// wait for it. A value sent on C but not yet received is taken back, and counts
// as stopped. The engine lets go of the timer at once.
//
// Stop takes one shard's lock and allocates nothing.
func (t *Timer) Stop() bool {
	switch t.node.Tag().Kind() {
	case node.Zero:
		panic("engine: Stop of a zero Timer; " + howToMake)
	case node.Foreign:
		return t.foreign().stop()
	}
	return shard.Stop(&t.node)
}

const howToMake = "use AfterFunc, NewTimer or InitTimer"

// Reset arms the timer for d from now, and reports what Stop would have. No
// value of an earlier arming is received after it returns.
//
// From the second time on, it takes no lock to move a pending callback timer later,
// if d is 2 ms or more and the engine keeps no order.
// It allocates nothing for the timer. If it brings the engine's next wake-up forward
// by over a millisecond, the engine takes a new timer of the runtime for that.
func (t *Timer) Reset(d time.Duration) bool {
	now := t.now()
	return t.reset(clock.Add(now, d), now)
}

// reset arms the timer for when, which is not before now. A short timer must be
// filed as one, so it is never just postponed.
func (t *Timer) reset(when, now int64) bool {
	if when-now >= int64(shard.ShortSpan) {
		if t.postpone(when) {
			return true
		}
	}
	return t.rearm(when, now)
}

// now reads the timer's clock for an arming, which must not cross a bubble's edge.
func (t *Timer) now() int64 {
	c, now := clock.Read()
	if tag := t.node.Tag(); c != tag.Clock() && tag.Kind() != node.Zero {
		panicAcrossBubble(c)
	}
	return now
}

// ResetAt is [Timer.Reset] for a point in time, read as by [Engine.AtFunc]. To
// move a pending callback timer later it does not even read the clock, if at has
// a monotonic reading, so one time.Now can serve many timers.
func (t *Timer) ResetAt(at time.Time) bool {
	tag := t.node.Tag()
	when, ok := clock.Peek(at)
	if ok && tag.Clock() == clock.Real && tag.MayPostpone() {
		if t.node.Postpone(when) {
			return true
		}
	}
	now := t.now()
	return t.reset(max(tag.Clock().At(at), now), now)
}

// postpone moves a pending timer later without a lock, if its kind allows that.
func (t *Timer) postpone(when int64) bool {
	if !t.node.Tag().MayPostpone() {
		return false
	}
	return t.node.Postpone(when)
}

// rearm is the way of a reset that needs a lock. when is not before now.
func (t *Timer) rearm(when, now int64) bool {
	switch t.node.Tag().Kind() {
	case node.Zero:
		panic("engine: Reset of a zero Timer; " + howToMake)
	case node.Foreign:
		return t.foreign().reset(when, now)
	}
	return shard.Reset(&t.node, when, when-now)
}

// When returns the deadline of a pending timer. Once the timer has fired or was
// stopped, it returns the zero time and false. It takes one shard's lock.
func (t *Timer) When() (at time.Time, pending bool) {
	when := t.deadline()
	if when == 0 {
		return time.Time{}, false
	}
	return t.node.Tag().Clock().Time(when), true
}

// deadline returns 0 unless the timer is pending.
func (t *Timer) deadline() int64 {
	switch t.node.Tag().Kind() {
	case node.Zero:
		return 0
	case node.Foreign:
		return t.foreign().deadline()
	}
	return shard.Deadline(&t.node)
}
