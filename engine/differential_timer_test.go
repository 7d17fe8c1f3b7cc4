package engine_test

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/punctual/punctual/engine/internal/testkit"
)

// A step is one call of a random program. A failure is shrunk, and printed
// with the -rapid.seed that repeats it.
type step struct {
	Call   string
	Target int // which of the things made so far, modulo their number
	Delay  time.Duration
}

// randomDelay favours ties, the wheel's boundaries and the extremes.
var randomDelay = rapid.OneOf(
	rapid.Map(rapid.Int64Range(-1, 12), func(n int64) time.Duration { return time.Duration(n) * time.Millisecond }),
	rapid.Map(rapid.Int64Range(0, int64(3*time.Second)), func(n int64) time.Duration { return time.Duration(n) }),
	rapid.Custom(func(t *rapid.T) time.Duration {
		return 1<<rapid.IntRange(0, 52).Draw(t, "bit") + time.Duration(rapid.IntRange(-1, 1).Draw(t, "off"))
	}),
	rapid.SampledFrom([]time.Duration{0, 1, time.Second, time.Hour, math.MaxInt64, math.MinInt64}),
)

// A transcript collects what a program saw. Events between two steps have no
// promised order, so each such group is sorted.
type transcript struct {
	begin  time.Time
	mu     sync.Mutex
	events []string
	sorted int
}

func (tr *transcript) add(parts ...any) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.events = append(tr.events, fmt.Sprint("at ", time.Since(tr.begin), ": ", parts))
}

func (tr *transcript) settle() {
	synctest.Wait()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	slices.Sort(tr.events[tr.sorted:])
	tr.sorted = len(tr.events)
}

// programs draws random programs made of the given calls.
func programs(calls []string) *rapid.Generator[[]step] {
	steps := rapid.Custom(func(t *rapid.T) step {
		return step{rapid.SampledFrom(calls).Draw(t, "call"), rapid.IntRange(0, 30).Draw(t, "target"), randomDelay.Draw(t, "delay")}
	})
	return rapid.Map(rapid.SliceOfN(rapid.SliceOf(steps), 1, 12), func(parts [][]step) []step { return slices.Concat(parts...) })
}

// compare runs a program on each subject, and requires the events of the first.
func compare(rt *rapid.T, subjects []subject, run func(subject) (events []string)) {
	want := append(run(subjects[0]), "the end")
	for _, s := range subjects[1:] {
		for n, got := range append(run(s), "the end") {
			if got != want[n] {
				rt.Fatalf("event %d: %s saw %q, %s saw %q", n, s.name, got, subjects[0].name, want[n])
			}
		}
	}
}

// differential runs random programs in a bubble on each subject and requires the
// transcript of the first, the standard library.
func differential(t *testing.T, subjects []subject, calls []string, run func(clock, *transcript, []step)) {
	if testkit.Race {
		defer oneProcessor()()
	}
	rapid.Check(t, func(rt *rapid.T) {
		program := programs(calls).Draw(rt, "program")
		compare(rt, subjects, func(s subject) (events []string) {
			synctest.Test(t, func(t *testing.T) {
				c := s.open(t)
				tr := &transcript{begin: time.Now()}
				run(c, tr, program)
				tr.settle()
				events = tr.events
			})
			return events
		})
	})
}

// pause bounds a step of the clock, so that a program stays inside virtual time.
func pause(d time.Duration) time.Duration { return min(max(d, 0), 60*day) }

func TestRandomTimerProgramsMatchTime(t *testing.T) {
	calls := []string{"pass", "pass", "func", "rearming", "timer", "after", "sleep", "stop", "reset", "reset", "poll", "receive"}
	differential(t, callbackSubjects, calls, func(c clock, tr *transcript, program []step) {
		var timers []timer
		var waiters sync.WaitGroup
		for n, s := range program {
			var target timer
			if len(timers) > 0 {
				target = timers[s.Target%len(timers)]
			}
			switch {
			case s.Call == "pass":
				time.Sleep(pause(s.Delay))
			case s.Call == "func":
				timers = append(timers, c.AfterFunc(s.Delay, func() { tr.add(n, "fired") }))
			case s.Call == "rearming":
				var self timer
				runs := newDiary()
				self = c.AfterFunc(time.Hour, func() {
					tr.add(n, "fired")
					if runs.count() < 4 {
						tr.add(n, "reset itself", self.Reset(s.Delay))
					}
				})
				self.Reset(s.Delay)
				timers = append(timers, self)
			case s.Call == "timer":
				timers = append(timers, c.NewTimer(s.Delay))
			case s.Call == "after":
				waiters.Go(func() { tr.add(n, "after", (<-c.After(pause(s.Delay))).Sub(tr.begin)) })
			case s.Call == "sleep":
				waiters.Go(func() { c.Sleep(pause(s.Delay)); tr.add(n, "woke") })
			case len(timers) == 0:
			case s.Call == "stop":
				tr.add(n, "stop", target.Stop())
			case s.Call == "reset":
				tr.add(n, "reset", target.Reset(s.Delay))
			default:
				receive(tr, n, s, *target.C)
			}
			tr.settle()
		}
		waiters.Wait()
		pass(year)
		for n, tm := range timers {
			tr.add(n, "last stop", tm.Stop())
		}
	})
}

// receive polls c, for "receive" after waiting on it for up to the step's delay.
func receive(tr *transcript, n int, s step, c <-chan time.Time) {
	if s.Call == "receive" {
		select {
		case v := <-c:
			tr.add(n, "received", v.Sub(tr.begin))
			return
		case <-time.After(pause(s.Delay)):
			synctest.Wait() // a value due at this very instant counts, whichever case won
		}
	}
	if v, ok := poll(c); ok {
		tr.add(n, "received", v.Sub(tr.begin))
	}
}

func TestRandomTickerProgramsMatchTime(t *testing.T) {
	calls := []string{"pass", "pass", "ticker", "stop", "reset", "poll", "receive", "receive"}
	differential(t, channelSubjects, calls, func(c clock, tr *transcript, program []step) {
		var tickers []ticker
		for n, s := range program {
			// An unread ticker of ours still fires, so the ticks in a step are kept few.
			s.Delay = pause(s.Delay) % (40 * time.Millisecond)
			period := time.Millisecond + s.Delay
			switch {
			case s.Call == "pass":
				time.Sleep(s.Delay)
			case s.Call == "ticker" || len(tickers) == 0:
				tickers = append(tickers, c.NewTicker(period))
			case s.Call == "stop":
				tickers[s.Target%len(tickers)].Stop()
			case s.Call == "reset":
				tickers[s.Target%len(tickers)].Reset(period)
			default:
				receive(tr, n, s, tickers[s.Target%len(tickers)].C)
			}
			tr.settle()
		}
		for n, tk := range tickers {
			receive(tr, n, step{}, tk.C)
			tk.Stop()
		}
	})
}
