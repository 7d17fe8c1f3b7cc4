package planner

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// stream is timers that are armed one after the other.
type stream struct {
	rate   int64 // a second
	span   int64
	evenly bool // and not at random instants
}

// outcome is what a world did with its streams, after it had adapted to them.
type outcome struct {
	counts
	fired                   int
	elapsed                 int64
	latestShort, latestLong int64
}

func (o outcome) perSecond(n int) int64 { return int64(n) * second / o.elapsed }

// wakeUps counts each ring, whether or not it starts a round.
func (o outcome) wakeUps() int64 {
	return o.perSecond(o.rings[Poller] + o.rings[Watchdog] + o.rings[Timer] + o.rings[Backstop])
}

// feed arms the streams' timers on shards at random, until so many are armed.
func (w *world) feed(t *testing.T, l *load, timers int, streams ...stream) (o outcome) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, uint64(streams[0].rate)))
	w.counts = counts{}
	w.onFire = func(fired timer, late int64) {
		if o.fired++; late < 0 {
			w.failf("a timer fires early")
		} else if fired.span < promisedSpan {
			o.latestShort = max(o.latestShort, late)
		} else {
			o.latestLong = max(o.latestLong, late)
		}
	}
	begin, next := w.now, make([]int64, len(streams))
	for range timers {
		first := 0
		for i := range next {
			if next[i] < next[first] {
				first = i
			}
		}
		s, shard := streams[first], r.IntN(len(w.shards))
		w.runUntil(begin+next[first], l, nil)
		if w.arm(shard, timer{span: s.span}); w.shards[shard].hastens > 0 {
			w.hasten(shard)
		}
		gap := second / s.rate
		if !s.evenly {
			gap = int64(r.ExpFloat64() * float64(gap))
		}
		next[first] += gap
	}
	o.counts, o.elapsed = w.counts, w.now-begin
	if w.fault != "" || o.fired < timers/2 {
		t.Fatalf("%d of %d timers fired: %s", o.fired, timers, w.fault)
	}
	return o
}

// steady returns the outcome of streams that have been going on for a while.
func steady(t *testing.T, w *world, l *load, streams ...stream) outcome {
	t.Helper()
	timers := int(max(streams[0].rate/25, 1000))
	w.feed(t, l, timers/2, streams...)
	return w.feed(t, l, timers, streams...)
}

// rates yields the rates from 100 to 300,000 a second in even steps of a ratio.
func rates(yield func(int64) bool) {
	for rate := int64(100); rate < 300_000; rate = rate * 8 / 5 {
		if !yield(rate) {
			return
		}
	}
	yield(300_000)
}

// affordable is the most wake-ups a second that leave the engine cheaper than package
// time, with a margin: a few thousand, and one for each ten goroutines that it saves.
func affordable(rate int64) int64 { return min(3000+rate/10, 15_000) }

func TestLongTimersShareWakeUpsAtEveryRate(t *testing.T) {
	for rate := range rates {
		line := fmt.Sprintf("%d timers a second:", rate)
		for _, shards := range []int{1, 64} {
			o := steady(t, newWorld(shards, Options{}, true), &idleProcess, stream{rate: rate, span: promisedSpan})
			line += fmt.Sprintf(" %d shards wake %d times, at most %v late;", shards, o.wakeUps(), time.Duration(o.latestLong))
			if most := min(affordable(rate), o.perSecond(o.fired)*3/2); o.wakeUps() > most {
				t.Errorf("%s want at most %d wake-ups", line, most)
			}
			if o.latestLong > promisedLong {
				t.Errorf("%s that is later than promised", line)
			}
		}
		t.Log(line)
	}
}

func TestDenseTimersGetEvenGapsBetweenRounds(t *testing.T) {
	for _, rate := range []int64{30_000, 60_000, 100_000} {
		o := steady(t, newWorld(2, Options{}, true), &idleProcess, stream{rate: rate, span: promisedSpan})
		if meanGap := second / o.wakeUps(); o.latestLong > meanGap*3/2 {
			t.Errorf("%d timers a second: rounds are %d ns apart, and a timer is %d ns late", rate, meanGap, o.latestLong)
		}
	}
}

func TestShortTimersShareWakeUpsOnlyWithinTheirPromise(t *testing.T) {
	for rate := range rates {
		o := steady(t, newWorld(4, Options{}, true), &idleProcess, stream{rate: rate, span: promisedSpan - 1})
		t.Logf("%d timers a second: %d wake-ups, at most %v late", rate, o.wakeUps(), time.Duration(o.latestShort))
		if o.latestShort > promisedShort || o.wakeUps() > 2*second/promisedShort {
			t.Errorf("%d timers a second are too late, or wake too often", rate)
		}
	}
}

func TestSparseTimersAreExact(t *testing.T) {
	for name, s := range map[string]stream{
		"long, at random":  {rate: 200, span: 5 * ms},
		"long, evenly":     {rate: 1000, span: 5 * ms, evenly: true},
		"long, at rest":    {rate: 2, span: 300 * ms, evenly: true},
		"short, at random": {rate: 1000, span: ms},
		"a pacer":          {rate: 5000, span: 200 * us, evenly: true},
	} {
		o := steady(t, newWorld(2, Options{}, true), &idleProcess, s)
		if late := max(o.latestShort, o.latestLong); late != 0 {
			t.Errorf("%s: a timer is %v late", name, time.Duration(late))
		}
	}
}

func TestPacerIsExactAmongDenseLongTimers(t *testing.T) {
	for _, rate := range []int64{3000, 20_000, 100_000} {
		pacer := stream{rate: 1000, span: ms, evenly: true}
		o := steady(t, newWorld(2, Options{}, true), &idleProcess, stream{rate: rate, span: 3 * ms}, pacer)
		if o.latestShort != 0 || o.latestLong > promisedLong || o.wakeUps() > affordable(rate)+pacer.rate {
			t.Errorf("beside %d a second: the pacer is %d ns late and the others %d, with %d wake-ups",
				rate, o.latestShort, o.latestLong, o.wakeUps())
		}
	}
}

func TestTimersAreExactAgainAfterADenseSpell(t *testing.T) {
	w := newWorld(2, Options{}, true)
	steady(t, w, &idleProcess, stream{rate: 10_000, span: 3 * ms}, stream{rate: 50_000, span: ms})
	w.runUntil(w.now+5*ms, &idleProcess, nil)
	o := w.feed(t, &idleProcess, 100, stream{rate: 200, span: 3 * ms, evenly: true}, stream{rate: 200, span: ms, evenly: true})
	if o.latestShort != 0 || o.latestLong != 0 {
		t.Errorf("short timers are %d ns late, and long ones %d", o.latestShort, o.latestLong)
	}
}

func TestRestSavesUpOnlyAFewWakeUps(t *testing.T) {
	const rate = 20_000
	w := newWorld(1, Options{}, true)
	w.now += 1000 * second
	if o := w.feed(t, &idleProcess, 1000, stream{rate: rate, span: promisedSpan}); o.wakeUps() > affordable(rate) {
		t.Errorf("%d wake-ups a second", o.wakeUps())
	}
}

func TestSlackMergesOnItsGridAndSpinNotAtAll(t *testing.T) {
	dense := stream{rate: 20_000, span: 3 * ms}
	o := steady(t, newWorld(2, Options{Slack: ms}, true), &idleProcess, dense)
	if o.latestLong >= ms || o.wakeUps() > 1100 {
		t.Errorf("a Slack of 1 ms: %d ns late, with %d wake-ups a second", o.latestLong, o.wakeUps())
	}
	if o = steady(t, newWorld(2, Options{Spin: 50 * us}, true), &idleProcess, dense); o.latestLong != 0 {
		t.Errorf("Spin: %d ns late", o.latestLong)
	}
}

// Each other alarm that rings, and each setting of a runtime timer, wakes a thread.
func TestIdleProcessWakesOneThreadForARound(t *testing.T) {
	system := load{delay: [Alarms]int64{40 * us, 40 * us, 50 * us, 50 * us}, callback: 5 * us}
	for _, c := range []struct{ rate, spin int64 }{{500, 0}, {10_000, 0}, {100_000, 0}, {500, 200 * us}, {500, 1500 * us}} {
		o := steady(t, newWorld(2, Options{Spin: c.spin}, true), &system, stream{rate: c.rate, span: 3 * ms, evenly: true})
		others := o.rings[Watchdog] + o.rings[Timer] + o.rings[Backstop] + o.sets[Timer] + o.sets[Backstop] + o.starts
		if others > o.rings[Poller]/5 {
			t.Errorf("%+v: %+v", c, o.counts)
		}
	}
}

func TestPollerLearnsHowLongTheSystemTakesToWakeIt(t *testing.T) {
	const delay = 40 * us
	system := load{delay: [Alarms]int64{delay, delay, 2 * delay, 2 * delay}}
	o := steady(t, newWorld(1, Options{}, true), &system, stream{rate: 500, span: 3 * ms, evenly: true})
	if o.latestLong > delay/2 {
		t.Errorf("a timer is %d ns late", o.latestLong)
	}
}

func TestOnlyOneLeaderBusyWaits(t *testing.T) {
	for _, spin := range []int64{ms, 10 * ms, 500 * ms} {
		w := newWorld(1, Options{Spin: spin}, true)
		for range 20 {
			w.arm(0, timer{span: 15 * ms})
			w.hastenAll()
			w.runUntil(w.now+15*ms, &idleProcess, func(int64) {
				leaders := 0
				for _, g := range w.goroutines {
					if g.stage == collecting {
						leaders++
					}
				}
				if leaders > 1 {
					t.Fatalf("a Spin of %v: %v", time.Duration(spin), w)
				}
			})
		}
	}
}

func TestTimersAreOnTimeUnderLoad(t *testing.T) {
	// The thread that polled is in somebody's handler, and the runtime's timers with it.
	nobodyPolls := load{name: "nobody polls", delay: [Alarms]int64{Poller: 10 * ms, Timer: 10 * ms, Backstop: 10 * ms}}
	// With no timerfd to wake it, an idle runtime waits in whole milliseconds.
	idleAgain := load{delay: [Alarms]int64{Timer: 700 * us, Backstop: 700 * us}}
	for _, c := range []struct {
		load            *load
		atFirst, atLast int64
	}{
		{&nobodyPolls, promisedHold, promisedHold},
		{&slowCallbacks, promisedHold, promisedHold},
		{&noProcessor, backstopMost, 0},
	} {
		for _, rate := range []int64{100, 1000, 10_000} {
			s, w := stream{rate: rate, span: 12 * ms, evenly: true}, newWorld(2, Options{}, true)
			steady(t, w, &idleProcess, s)
			first, last := w.feed(t, c.load, 2000, s), w.feed(t, c.load, 500, s)
			if first.latestLong > c.atFirst+promisedLong || last.latestLong > c.atLast+promisedLong {
				t.Errorf("%s, %d a second: %v late at first, and then %v",
					c.load.name, rate, time.Duration(first.latestLong), time.Duration(last.latestLong))
			}
			if o := steady(t, w, &idleAgain, s); o.sets[Timer] > o.fired/20 {
				t.Errorf("%s, %d a second: runtime timers are still set when the process is idle again", c.load.name, rate)
			}
		}
	}
}
