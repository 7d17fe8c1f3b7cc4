package planner

import (
	"flag"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var (
	depth = flag.Int("depth", 4, "enumerate every order of so many events; each more takes about six times as long")
	seeds = flag.Int("seeds", 300, "try so many random orders of events")
)

// farSpan is the longest that a timer is armed for.
const farSpan = 5 * second

type eventKind uint8

const (
	arms        eventKind = iota // a timer is armed on the shard, and Hasten is yet to come
	hastens                      // the shard's Hasten comes
	stops                        // the shard's timers are stopped
	fallsBehind                  // the shard gets a leader of its own
	catchesUp                    // which hands it back
	rings                        // the alarm's goroutine wakes and calls Ring, whether or not it is time
	wakes                        // it wakes, and is paused before Ring
	steps                        // the goroutine takes its next step
	passes                       // time passes, whatever is due
	refuses                      // the system begins or ceases to refuse timerfds
	opens                        // a leader opens the timerfds, or tries them again
	closes
)

// event is one thing that can happen in a world.
type event struct {
	kind  eventKind
	index int   // of the shard, the alarm or the goroutine
	timer timer // for arms
	time  int64 // for passes
}

func (w *world) apply(e event) {
	switch e.kind {
	case arms:
		w.arm(e.index, e.timer)
	case hastens:
		w.hasten(e.index)
	case stops:
		w.stop(e.index)
	case fallsBehind:
		w.fallBehind(e.index)
	case catchesUp:
		w.catchUp(e.index)
	case rings:
		w.step(w.wake(Alarm(e.index)))
	case wakes:
		w.wake(Alarm(e.index))
	case steps:
		w.step(e.index)
	case passes:
		w.now += e.time
	case refuses:
		w.refusing = !w.refusing
	case opens:
		w.open()
	case closes:
		w.close()
	}
}

func (w *world) describe(e event) string {
	switch e.kind {
	case arms:
		return fmt.Sprintf("shard %d arms for %v, to be refiled %v before", e.index, time.Duration(e.timer.span), time.Duration(e.timer.by))
	case rings:
		return "the " + alarmNames[e.index] + " rings"
	case wakes:
		return "the " + alarmNames[e.index] + " wakes"
	case steps:
		return "the " + alarmNames[w.goroutines[e.index].alarm] + " goes on"
	case passes:
		return time.Duration(e.time).String() + " pass"
	case refuses, opens, closes:
		return [...]string{refuses: "refusing begins or ends", opens: "the timerfds open", closes: "Close"}[e.kind]
	}
	return fmt.Sprintf("shard %d %s", e.index,
		[...]string{hastens: "hastens", stops: "stops its timers", fallsBehind: "falls behind", catchesUp: "catches up"}[e.kind])
}

// replay tells what the last few of the events do to a copy of w.
func (w *world) replay(events []event) string {
	w = w.copyTo(new(world))
	lines := []string{fmt.Sprintf("%-60s %v", "to begin with", w)}
	for _, e := range events {
		what := w.describe(e)
		w.apply(e)
		lines = append(lines, fmt.Sprintf("%-60s %v", what, w))
	}
	return strings.Join(lines[max(len(lines)-20, 0):], "\n")
}

// someTimers has one timer of each sort that the planner tells apart.
var someTimers = []timer{
	{span: 0},
	{span: 300 * us, ticks: 1, channel: true},
	{span: 3 * ms},
	{span: 60 * ms},
	{span: farSpan, by: farSpan - 2*ms},
}

// ownEvents appends what the engine's goroutines, and the callers that are inside
// it, can do next.
func (w *world) ownEvents(events []event) []event {
	for i := range w.shards {
		if w.shards[i].hastens > 0 {
			events = append(events, event{kind: hastens, index: i})
		}
		if w.shards[i].led {
			events = append(events, event{kind: catchesUp, index: i})
		}
	}
	for i := range w.goroutines {
		if w.readyAt(&w.goroutines[i]) <= w.now {
			events = append(events, event{kind: steps, index: i})
		}
	}
	soonest := never
	for a := range Alarms {
		if at := w.wakesAt(a); at <= w.now {
			events = append(events, event{kind: rings, index: int(a)}, event{kind: wakes, index: int(a)})
		} else {
			soonest = min(soonest, at)
		}
	}
	if round := w.planner.Round(); round > w.now {
		soonest = min(soonest, round)
	}
	if soonest != never {
		events = append(events, event{kind: passes, time: soonest - w.now})
	}
	return events
}

// shardEvents appends what can be done to a shard.
func (w *world) shardEvents(events []event, i int) []event {
	if w.closed {
		return events
	}
	for _, t := range someTimers {
		events = append(events, event{kind: arms, index: i, timer: t})
	}
	s := &w.shards[i]
	if len(s.short)+len(s.long) > 0 {
		events = append(events, event{kind: stops, index: i})
	}
	if slices.ContainsFunc(w.goroutines, func(g goroutine) bool { return g.stage == collecting && s.need.By() <= g.now }) {
		events = append(events, event{kind: fallsBehind, index: i})
	}
	return events
}

// mishaps appends rings for no reason, and the events that are seldom.
func (w *world) mishaps(events []event) []event {
	for a := range Alarms {
		if w.listens(a) && w.wakesAt(a) > w.now {
			events = append(events, event{kind: rings, index: int(a)})
		}
	}
	if w.opened {
		events = append(events, event{kind: refuses})
	}
	reopens := func(g goroutine) bool { return g.alarm.OfRuntime() && g.stage == collecting }
	if !w.planner.Precise() && slices.ContainsFunc(w.goroutines, reopens) {
		events = append(events, event{kind: opens})
	}
	if !w.closed {
		events = append(events, event{kind: closes})
	}
	return events
}

// fingerprint is the same for worlds that differ only in the order of their shards.
func (w *world) fingerprint(seed maphash.Seed) uint64 {
	const odd = 0x9e3779b97f4a7c15
	sum := maphash.Comparable(seed, w.system)
	for _, g := range w.goroutines {
		sum = sum*odd + maphash.Comparable(seed, g)
	}
	for _, s := range w.shards {
		type summary struct {
			timers  uint64
			need    Need
			hastens int
			led     bool
		}
		timers := uint64(0)
		for _, list := range [...][]timer{s.short, s.long} {
			for _, t := range list {
				timers += maphash.Comparable(seed, t)
			}
		}
		sum += maphash.Comparable(seed, summary{timers, s.need, s.hastens, s.led})
	}
	return sum
}

var everyLoad = [...]*load{&idleProcess, &slowCallbacks, &noProcessor}

// enumeration is a depth-first search of the orders of events.
type enumeration struct {
	seed    maphash.Seed
	left    map[uint64]int // how many more events have been tried from each state
	worlds  []world        // one for each depth, and the last for checkLiveness
	choices [][]event
	path    []event
}

// explore tries every order of so many events from w. It returns the first fault, and
// path then leads to it.
func (n *enumeration) explore(w *world, left int) (fault string) {
	if w.fault != "" {
		return w.fault
	}
	key := w.fingerprint(n.seed)
	tried, seen := n.left[key]
	if seen && tried >= left {
		return ""
	}
	n.left[key] = left
	if !seen {
		if fault = w.check(&n.worlds[len(n.worlds)-1], everyLoad[len(n.left)%len(everyLoad)]); fault != "" {
			return fault
		}
	}
	if left == 0 {
		return ""
	}
	events := w.mishaps(w.ownEvents(n.choices[left][:0]))
	for i := range w.shards {
		events = w.shardEvents(events, i)
	}
	n.choices[left] = events
	for _, e := range events {
		next := w.copyTo(&n.worlds[left])
		next.apply(e)
		n.path = append(n.path, e)
		if fault = n.explore(next, left-1); fault != "" {
			return fault
		}
		n.path = n.path[:len(n.path)-1]
	}
	return ""
}

// check checks the invariant, and the liveness of a copy that it makes in spare.
func (w *world) check(spare *world, l *load) (fault string) {
	if w.checkInvariant(); w.fault != "" {
		return w.fault
	}
	w.copyTo(spare).checkLiveness(l)
	return spare.fault
}

// warmUp fires timers one after the other under a load, so that the planner adapts to
// it. One more is then pending on the first shard.
func (w *world) warmUp(l *load) {
	for range 100 {
		w.arm(0, timer{span: 3 * ms})
		w.hastenAll()
		w.runUntil(w.now+3*ms, l, nil)
	}
	w.arm(0, timer{span: 3 * ms})
	w.hastenAll()
}

// runTo lets an idle process run until its poller is at the stage.
func (w *world) runTo(s stage) {
	for range 1000 {
		if i := w.resident(Poller); i >= 0 && w.goroutines[i].stage == s {
			return
		}
		e, at := w.next(&idleProcess)
		if at == never {
			break
		}
		w.now = at
		w.apply(e)
	}
	w.failf("the poller does not get to the stage that the test begins at")
}

// ringLate has the watchdog ring while everybody else is paused.
func (w *world) ringLate() {
	if at := w.wakesAt(Watchdog); at == never {
		w.failf("there is no watchdog to ring")
	} else {
		w.now = max(w.now, at)
		w.apply(event{kind: rings, index: int(Watchdog)})
	}
}

// beginnings are states that take too many events to reach by enumeration.
var beginnings = []struct {
	name    string
	prepare func(*world)
}{
	{"new", func(*world) {}},
	{"hiring", func(w *world) {
		w.arm(0, timer{span: ms})
		w.arm(0, timer{span: 4 * ms})
		w.hastenAll()
		w.runTo(waiting)
	}},
	{"idle", func(w *world) { w.warmUp(&idleProcess) }},
	{"busy", func(w *world) { w.warmUp(&noProcessor) }},
	{"busy and lingering", func(w *world) { w.warmUp(&noProcessor); w.runUntil(w.now+5*ms, &noProcessor, nil) }},
	{"leading", func(w *world) { w.warmUp(&idleProcess); w.runTo(collecting) }},
	{"two leading", func(w *world) { w.warmUp(&idleProcess); w.runTo(planning); w.ringLate() }},
	{"serving", func(w *world) { w.warmUp(&idleProcess); w.runTo(serving) }},
	{"deposed", func(w *world) { w.warmUp(&idleProcess); w.runTo(serving); w.ringLate() }},
	{"dismissed", func(w *world) {
		w.warmUp(&idleProcess)
		w.runUntil(w.now+promisedRest, &load{delay: [Alarms]int64{Watchdog: second}}, nil)
	}},
	{"rested", func(w *world) { w.warmUp(&idleProcess); w.runUntil(w.now+second, &idleProcess, nil) }},
}

var someOptions = []Options{{}, {Slack: ms}, {Spin: 200 * us}, {Slack: 200 * us, Spin: ms}}

func TestEveryOrderOfEventsKeepsTheInvariant(t *testing.T) {
	total := 0
	enumerate := func(name string, w *world, depth int) {
		if t.Failed() {
			return
		}
		t.Run(fmt.Sprintf("%s, %d shards, %+v", name, len(w.shards), w.options), func(t *testing.T) {
			n := enumeration{
				seed: maphash.MakeSeed(), left: map[uint64]int{},
				worlds: make([]world, depth+2), choices: make([][]event, depth+1),
			}
			for left := range depth + 1 { // so that the shortest order that fails is found first
				if fault := n.explore(w, left); fault != "" {
					t.Fatalf("%s\n%s", fault, w.replay(n.path))
				}
			}
			total += len(n.left)
		})
	}
	from := func(shards int, o Options, depth int) {
		enumerate("no timerfds", newWorld(shards, o, false), depth)
		for _, b := range beginnings {
			w := newWorld(shards, o, true)
			b.prepare(w)
			enumerate(b.name, w, depth)
		}
	}
	from(1, Options{}, *depth)
	from(2, Options{}, *depth-1)
	from(3, Options{}, *depth-1)
	for _, o := range someOptions[1:] {
		from(1, o, *depth-1)
	}
	t.Logf("%d states", total)
}

// randomEvent mostly lets the engine get on, so that rounds are completed.
func (w *world) randomEvent(r *rand.Rand, l *load) event {
	var events []event
	switch n := r.IntN(100); {
	case n < 45:
		if e, at := w.next(l); at == w.now {
			return e
		} else if at != never {
			return event{kind: passes, time: at - w.now}
		}
	case n < 75:
		events = w.ownEvents(nil)
	case n < 92:
		events = w.shardEvents(nil, r.IntN(len(w.shards)))
	case n < 96:
		events = w.mishaps(nil)
	}
	if len(events) > 0 {
		e := events[r.IntN(len(events))]
		if e.kind == arms && e.timer.by == 0 && e.timer.span > 0 {
			e.timer.span = 1 + r.Int64N(3*e.timer.span)
		}
		// These two end most of what there is to test.
		if e.kind != closes && (e.kind != refuses || w.refusing) || r.IntN(4) == 0 {
			return e
		}
	}
	return event{kind: passes, time: r.Int64N(us << r.IntN(14))}
}

func TestRandomOrdersOfEventsKeepTheInvariant(t *testing.T) {
	const length = 200
	var w, spare world
	for seed := range *seeds {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		options := Options{}
		if seed%2 == 1 {
			options = someOptions[r.IntN(len(someOptions))]
		}
		first := newWorld(1<<r.IntN(7), options, true)
		b := beginnings[r.IntN(len(beginnings))]
		b.prepare(first)
		first.copyTo(&w)
		l := everyLoad[r.IntN(len(everyLoad))]
		var path []event
		for i := range length {
			path = append(path, w.randomEvent(r, l))
			w.apply(path[i])
			w.checkInvariant()
			fault := w.fault
			if i%25 == 24 {
				fault = w.check(&spare, everyLoad[r.IntN(len(everyLoad))])
			}
			if fault != "" {
				t.Fatalf("seed %d, %s, %d shards, %+v: %s\n%s", seed, b.name, len(w.shards), options, fault, first.replay(path))
			}
		}
	}
}

// Stop leaves a shard's need as it is, so each shard still asks for one round.
func TestStoppedTimersOfManyShardsKeepNoGoroutine(t *testing.T) {
	for _, apart := range []int64{10 * ms, 60 * ms} {
		for _, first := range []int64{10 * ms, 500 * ms} {
			w := newWorld(16, Options{}, true)
			w.warmUp(&idleProcess)
			for i := range w.shards {
				w.arm(i, timer{span: first + int64(i)*apart})
				w.stop(i)
			}
			if fault := w.check(new(world), &idleProcess); fault != "" {
				t.Errorf("%v apart from %v on: %s", time.Duration(apart), time.Duration(first), fault)
			}
		}
	}
}
