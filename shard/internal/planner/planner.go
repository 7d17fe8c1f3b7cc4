// Package planner decides when an engine wakes up, and by what means. It is a
// state machine with no lock, clock or goroutine: events and the time go in, and
// [Orders] come out.
//
// A round is one look at the shards. The goroutine that makes it is the leader. It
// calls [Planner.Ring], collects what is due, and then calls [Planner.Plan] with
// what the shards need next. The poller may run the round's callbacks before it
// plans, if [Planner.Serve] allows that.
//
// # Invariant
//
// No wake-up is lost. Whenever a shard of an open engine needs a round by some
// time, or callbacks wait behind one that the poller is running, one of these holds:
//
//  1. A goroutine that runs no user's code is on its way to Plan or Hasten, and
//     will read that shard's need afterwards.
//  2. The poller is serving, and a guard is set for guardMost from when it began.
//     The guard's ring starts a round, which calls workers for the callbacks.
//  3. An alarm that somebody listens to is set for that time, plus the merging.
//
// Where timerfds work, a timer of the runtime is set as well in case 3, for at
// most backstopMost later. It does not depend on a processor being free.
//
// # Lock order
//
// Package shard has one lock around the planner, and takes no other with it. A
// shard's lock is taken before that of the queue of callbacks, and after that of a
// heartbeat or of the registry of shards.
package planner

import "github.com/punctual/punctual/internal/clock"

// Now is a time that has always passed. As a deadline it asks for a round at once,
// with no merging.
const Now = 1

// mostLeaders bounds the rounds that are under way. A guard starts one beside a round
// that is held up, so rounds that all outlast their guards would pile up without end.
const mostLeaders = 8

// Need is when the shards need a round. Each field is clock.Never for none.
type Need struct {
	Short int64 // for a timer that was armed for under ShortSpan, or has such a period
	Long  int64 // for any other, or to refile some
	First int64 // no timer is due before this
}

// Nothing returns the need of shards that hold no timer.
func Nothing() Need { return Need{clock.Never, clock.Never, clock.Never} }

// Join returns the need of both.
func (n Need) Join(o Need) Need {
	return Need{min(n.Short, o.Short), min(n.Long, o.Long), min(n.First, o.First)}
}

// By returns when the round is needed, for either sort of timer.
func (n Need) By() int64 { return min(n.Short, n.Long) }

// Work is what a leader did in its round.
type Work struct {
	Fired int  // timers
	Woke  bool // it made a goroutine runnable, which wakes a second thread
}

// Verdict tells a goroutine that was rung what to do.
type Verdict uint8

// The verdicts.
const (
	Ignore Verdict = iota // wait for the next ring
	Lead                  // make a round
	Leave                 // end; the poller and the watchdog are told this
)

// Options are the engine's, in nanoseconds.
type Options struct{ Slack, Spin int64 }

// Planner is the state of one engine's wake-ups.
type Planner struct {
	options Options
	orders  Orders
	budget  budget
	trust   trust
	advance advance

	need     Need
	round    int64 // when the next round is planned: need.By(), plus the merging
	expected int64 // when the exact alarms should ring; 0 if they were set for at once
	active   int64 // when a timer last fired, or was armed for soon

	leading bool   // somebody will call Plan or Serve without running user's code first
	leaders int    // rounds that have begun, and have not come to Plan or Serve
	shift   uint64 // numbers the poller's present run of callbacks; 0 for none
	shifts  uint64 // counts them, so that a deposed poller is told from its successor

	precise  bool // the timerfds work
	crowded  bool // the process has no thread to spare for a new watchdog
	staffed  bool // the poller and the watchdog are wanted
	poller   bool // one exists that is not deposed, and was not told to leave
	watchdog bool // one exists that was not told to leave
	closed   bool
}

// New returns the planner of an engine that holds no timer and has no timerfds.
func New(o Options) Planner {
	return Planner{options: o, orders: Orders{At: unset()}, need: Nothing(), round: clock.Never}
}

// Orders returns what is to be done after the events so far.
func (p *Planner) Orders() Orders {
	o := p.orders
	p.orders = Orders{At: o.At}
	return o
}

// Round returns when the next round is planned.
func (p *Planner) Round() int64 { return p.round }

// Precise reports whether the planner counts on timerfds.
func (p *Planner) Precise() bool { return p.precise }

// Hasten is the event that a shard needs a round sooner than it did.
func (p *Planner) Hasten(need Need, now int64) {
	p.need = p.need.Join(need)
	if round := p.merge(); round < p.round {
		p.round = round
		if p.near(now) {
			p.active = now
		}
		p.setAlarms(now, false)
	}
}

// Ring is the event that an alarm has woken its goroutine. It may be for an earlier
// setting, or for no reason at all.
func (p *Planner) Ring(a Alarm, now int64) Verdict {
	if a == Poller && !p.staffed {
		p.poller = false
		return Leave
	}
	if a == Watchdog && !p.staffed {
		p.watchdog, p.orders.At[Watchdog] = false, clock.Never
		return Leave
	}
	if now < p.orders.At[a] {
		return Ignore
	}
	p.orders.At[a] = clock.Never
	if (p.leading || p.shift != 0) && !a.guards() || p.closed && p.shift == 0 {
		return Ignore
	}
	if p.leaders >= mostLeaders && p.shift == 0 {
		return Ignore // the next of them to plan sets the alarms again
	}
	if p.shift != 0 { // a callback is slow, so the poller is now an ordinary worker
		p.shift, p.poller = 0, false
	}
	if late := now - p.expected; p.expected != 0 && (late >= 0 || a == Poller) {
		p.trust.learn(a, late, p.staffed)
		p.budget.begin(max(now, p.expected), p.need.Short <= max(now, p.round), a.OfRuntime() && p.staffed)
		if a == Poller {
			p.advance.learn(late)
		}
	}
	if a == Backstop && p.precise && !p.trust.idle() && !p.closed {
		// This leader may be preempted too, but it may also busy-wait for the round.
		p.orders.At[Backstop] = max(now, min(p.round, now+p.options.Spin)) + guardMost
	}
	p.leaders++
	p.leading, p.expected = true, 0
	return Lead
}

// Serve is the event that the poller has collected callbacks. Running them itself
// saves waking a thread. If it may, the result is not 0, and it calls Served after
// them in place of Plan.
func (p *Planner) Serve(now int64) (shift uint64) {
	if !p.staffed || !p.precise {
		return 0
	}
	p.shifts++
	p.leaders--
	p.leading, p.shift = false, p.shifts
	p.setWithin(Watchdog, now+serveLeast, now+guardMost)
	return p.shift
}

// Served is Plan after Serve. It reports whether the caller is still the poller.
func (p *Planner) Served(shift uint64, need Need, w Work, now int64) (poller bool) {
	if shift != p.shift {
		p.Hasten(need, now) // its collecting may have overlapped its successor's plan
		return false
	}
	p.shift = 0
	p.plan(Poller, need, w, now)
	return true
}

// Plan is the event that the leader whom the alarm a rang has collected. need is
// that of all the shards, and was read after the last earlier event.
func (p *Planner) Plan(a Alarm, need Need, w Work, now int64) {
	p.leaders--
	p.plan(a, need, w, now)
}

func (p *Planner) plan(a Alarm, need Need, w Work, now int64) {
	p.budget.charge(w, now)
	p.leading, p.need = false, need
	p.round = p.merge()
	wasActive := p.active
	if w.Fired > 0 {
		p.active = now
	}
	if p.shift == 0 {
		p.staff(now, w.Fired > 0 && now-wasActive < hireWithin)
	}
	p.setAlarms(now, a == Poller)
}

// Opened is the event that the timerfds are ready for use. It counts from the next
// time that the alarms are set.
func (p *Planner) Opened() { p.precise = true }

// Crowded says whether the process has as many watchdogs as it may. It counts from
// the next Plan, and dismisses nobody.
func (p *Planner) Crowded(crowded bool) { p.crowded = crowded }

// Refused is the event that the system did not set a timerfd.
func (p *Planner) Refused(now int64) {
	p.precise = false
	p.orders.At[Poller] = clock.Never
	if p.shift != 0 {
		p.orders.At[Backstop] = now + guardMost
		return
	}
	p.dismiss()
	p.setAlarms(now, false)
}

// Close is the event that every shard is closed. It needs no time, so it is safe
// in a synctest bubble. A poller that is serving keeps its guard.
func (p *Planner) Close() {
	p.closed, p.need, p.round = true, Nothing(), Now // a leader that spins for the round goes on
	if p.shift == 0 {
		p.dismiss()
		p.setAlarms(Now, false)
	}
}
