package planner

import (
	"time"

	"github.com/punctual/punctual/internal/clock"
)

// Alarm is a means of starting a round. None is both cheap and on time under
// every load, so several may race for one round.
type Alarm uint8

const (
	// Poller is a goroutine that waits for a timerfd in the runtime's network
	// poller. It is exact and wakes one thread, but only while a thread polls.
	// Without the goroutine, the timerfd still wakes that thread for Timer.
	Poller Alarm = iota
	// Watchdog is a goroutine that sleeps on a timerfd in the kernel. It is set
	// for a little after the round, so it wakes only if nobody polls, as during
	// a slow callback or handler. It then takes a free processor.
	Watchdog
	// Timer is a timer of the runtime, set for the round. It alone is on time when
	// no processor is free, but setting it wakes a spare thread.
	Timer
	// Backstop is a second timer of the runtime, set for after the round. It starts
	// the round when no processor is free and Timer is unset or its goroutine is
	// held up. When nothing is near, it ends the poller's and the watchdog's stay.
	Backstop
	// Alarms is their number.
	Alarms
)

// guards reports whether the alarm is set for after a round, so that its ring
// means that the round's leader is held up.
func (a Alarm) guards() bool { return a == Watchdog || a == Backstop }

// OfRuntime reports whether the alarm is a timer of the runtime.
func (a Alarm) OfRuntime() bool { return a == Timer || a == Backstop }

// Orders is what the planner wants done.
type Orders struct {
	// At is when each alarm is to ring, or clock.Never. The shell acts on changes.
	At [Alarms]int64
	// These are each given once. Goroutines are started only by a leader, so that
	// they inherit nothing from a caller.
	StartPoller, StartWatchdog, InterruptPoller bool
}

func unset() [Alarms]int64 { return [...]int64{clock.Never, clock.Never, clock.Never, clock.Never} }

const (
	// A guard is set for guardMost after the round, and is moved once it is less
	// than guardLeast after. Sooner guards would ring for ordinary jitter, and a
	// narrower window would take a system call in more rounds.
	guardLeast = int64(400 * time.Microsecond)
	guardMost  = int64(800 * time.Microsecond)
	// busyGuardMost is the watchdog's far end while no processor is free for it. Each
	// move is a system call, which then takes time from the program.
	busyGuardMost = int64(5 * time.Millisecond)
	// serveLeast is the least time that callbacks get before the guard rings.
	serveLeast = int64(250 * time.Microsecond)

	// The same window for the backstop, while the poller is trusted. Each move wakes
	// a spare thread, and the far end is how late one round can be when the process
	// turns busy.
	backstopLeast = int64(10 * time.Millisecond)
	backstopMost  = int64(50 * time.Millisecond)

	// hireWithin is how near a round must be for the poller and the watchdog to be
	// started. Starting and ending them costs about three wake-ups.
	hireWithin = int64(20 * time.Millisecond)
	// StayWithin is how near it must be for them to stay. They learn of no Stop, so
	// this bounds how long they outlast the last near timer.
	StayWithin = int64(70 * time.Millisecond)

	// unreachable is later than the runtime's timers can count in a bubble.
	unreachable = int64(250 * 365 * 24 * time.Hour)
)

// wake returns when the next round's leader should be awake.
func (p *Planner) wake() int64 {
	if p.round >= unreachable {
		return clock.Never
	}
	return p.round - p.options.Spin
}

// firing returns the earliest time at which a leader may have a timer to fire.
func (p *Planner) firing() int64 { return max(p.wake(), p.need.First) }

func (p *Planner) near(now int64) bool { return p.firing()-now <= StayWithin }

// staff starts or dismisses the poller and the watchdog. frequent says that timers
// have come close together, as they do from a loop that arms one at a time.
func (p *Planner) staff(now int64, frequent bool) {
	wanted := !p.crowded && (frequent || p.firing()-now <= hireWithin)
	if p.staffed {
		wanted = p.near(now) || now-p.active < backstopLeast
	}
	if !wanted || !p.precise || p.closed {
		p.dismiss()
		return
	}
	if !p.staffed {
		p.trust.doubt()
	}
	p.orders.StartPoller, p.orders.StartWatchdog = !p.poller, !p.watchdog
	p.staffed, p.poller, p.watchdog = true, true, true
}

// dismiss wakes the poller and the watchdog, whom Ring then tells to leave.
func (p *Planner) dismiss() {
	if p.staffed {
		p.staffed, p.orders.InterruptPoller, p.orders.At[Watchdog] = false, p.poller, Now
	}
}

// setAlarms sets the alarms for the planned round, unless a leader or a serving
// poller will plan again anyway. byPoller says that the poller is the caller.
func (p *Planner) setAlarms(now int64, byPoller bool) {
	if !p.closed && p.leading || p.shift != 0 {
		return
	}
	at, wake := &p.orders.At, p.wake()
	at[Poller], at[Timer], p.expected = clock.Never, clock.Never, 0
	if !p.staffed {
		at[Backstop] = clock.Never
	}
	switch {
	case p.closed:
	case wake <= now && byPoller && p.staffed:
		at[Poller] = now
		p.setGuards(max(p.round, now), now)
	case wake <= now: // setting a timer of the runtime finds a free processor too
		at[Timer] = now
	case p.staffed:
		p.expected = wake
		if !p.trust.busy() && wake != clock.Never {
			at[Poller] = wake - int64(p.advance)
		}
		if !p.trust.idle() && wake-now <= StayWithin { // the backstop comes before a later round
			at[Timer] = wake
		}
		p.setGuards(p.round, now)
	default:
		p.setAtRest(wake, now)
	}
}

// setGuards sets the watchdog and the backstop for a round. They count from the round
// and not from its leader's waking, or they would ring while that busy-waits.
func (p *Planner) setGuards(round, now int64) {
	if !p.near(now) { // the backstop will dismiss the watchdog, or plan again
		p.setWithin(Backstop, max(p.active+backstopLeast, now+1), max(p.active, now)+backstopMost)
		p.setWithin(Watchdog, min(round, now+StayWithin)+guardLeast, min(round, now+2*StayWithin)+guardMost)
		return
	}
	if p.trust.busy() {
		p.setWithin(Watchdog, round+guardLeast, round+busyGuardMost)
	} else {
		p.setWithin(Watchdog, round+guardLeast, round+guardMost)
	}
	if p.trust.idle() {
		p.setWithin(Backstop, round+backstopLeast, round+backstopMost)
	} else {
		p.setWithin(Backstop, round+guardLeast, round+guardMost)
	}
}

// setAtRest sets the alarms of an engine that has no goroutine. If rounds have been
// late, it plans one ahead of time, which has the watchdog in place for the timer.
func (p *Planner) setAtRest(wake, now int64) {
	at := &p.orders.At
	at[Timer], p.expected = wake, wake
	if !p.precise || wake == clock.Never {
		return
	}
	at[Poller] = wake
	if !p.trust.idle() && !p.crowded {
		at[Timer] = min(wake, max(p.firing()-hireWithin, now))
	}
}

// setWithin sets an alarm for the time most, unless it is set for least or between.
func (p *Planner) setWithin(a Alarm, least, most int64) {
	if at := &p.orders.At[a]; *at < least || *at > most {
		*at = most
	}
}
