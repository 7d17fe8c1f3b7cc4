package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/punctual/punctual/engine"
)

// armings are the calls that make a timer of e and arm it.
func armings(e *engine.Engine) map[string]func() {
	ctx := context.Background()
	return map[string]func(){
		"AfterFunc":         func() { e.AfterFunc(time.Millisecond, idle) },
		"AfterFunc now":     func() { e.AfterFunc(0, idle) },
		"AtFunc":            func() { e.AtFunc(processStart.Add(time.Hour), idle) },
		"AtFunc past":       func() { e.AtFunc(time.Now().Add(-time.Hour), idle) },
		"NewTimer":          func() { e.NewTimer(time.Millisecond) },
		"NewTimer now":      func() { e.NewTimer(0) },
		"After":             func() { e.After(time.Millisecond) },
		"NewTicker":         func() { e.NewTicker(time.Millisecond) },
		"Every":             func() { e.Every(time.Millisecond, idle) },
		"InitTimer, Reset":  func() { tm := new(engine.Timer); e.InitTimer(tm, idle); tm.Reset(0) },
		"Sleep":             func() { e.Sleep(time.Millisecond) },
		"SleepUntil":        func() { _ = e.SleepUntil(ctx, time.Now().Add(time.Millisecond)) },
		"WithTimeout":       func() { e.WithTimeout(ctx, time.Millisecond) },
		"WithDeadlineCause": func() { e.WithDeadlineCause(ctx, year9999, errOwn) },
	}
}

// rearmings makes far timers of e, and returns the calls that arm them again. The
// second result checks that none of them has changed, and stops them.
func rearmings(t *testing.T, e *engine.Engine) (calls map[string]func(), untouched func()) {
	callback, channel, stopped := e.AfterFunc(day, idle), e.NewTimer(day), e.AfterFunc(day, idle)
	stopped.Stop()
	tk, every := e.NewTicker(day), e.Every(day, idle)
	calls = map[string]func(){
		"Reset of a ticker": func() { tk.Reset(time.Millisecond) },
		"Reset of Every":    func() { every.Reset(time.Millisecond) },
	}
	deadlines := map[*engine.Timer]time.Time{}
	for name, tm := range map[string]*engine.Timer{"a callback timer": callback, "a channel timer": channel, "a stopped timer": stopped} {
		deadlines[tm], _ = tm.When()
		calls["Reset to now of "+name] = func() { tm.Reset(0) }
		calls["Reset to sooner of "+name] = func() { tm.Reset(time.Minute) }
		calls["ResetAt the caller's time of "+name] = func() { tm.ResetAt(time.Now().Add(time.Millisecond)) }
		calls["ResetAt a real time of "+name] = func() { tm.ResetAt(processStart) }
	}
	return calls, func() {
		for tm, want := range deadlines {
			at, _ := tm.When()
			equal(t, "the deadline is as it was", at.Equal(want), true)
			equal(t, "Stop", tm.Stop(), tm != stopped)
		}
		tk.Stop()
		every.Stop()
	}
}

func expectPanicsFromInside(t *testing.T, calls map[string]func()) {
	t.Helper()
	for name, call := range calls {
		if panicsWith(t, fromInside, call); t.Failed() {
			t.Fatal("at", name)
		}
	}
}

// expectEveryShardToFire arms timers from many goroutines, so as to reach all shards.
func expectEveryShardToFire(t *testing.T, e *engine.Engine) {
	t.Helper()
	const n = 32
	fired := make(chan struct{}, n)
	for i := range time.Duration(n) {
		go e.AfterFunc(i*100*time.Microsecond, func() { fired <- struct{}{} })
	}
	for range n {
		await(t, fired, "a later timer")
	}
}

const fromInside = "real clock was armed from inside a synctest bubble"

func TestArmingARealEngineFromABubblePanicsAndChangesNothing(t *testing.T) {
	eachPool(t, func(t *testing.T, o engine.Options) {
		e := start(t, o)
		again, untouched := rearmings(t, e)
		before := e.Stats()
		// The second stop is where the virtual time looks most like the real one.
		for _, stop := range []time.Time{{}, time.Now()} {
			bubble(t, func(t *testing.T) {
				time.Sleep(time.Until(stop))
				expectPanicsFromInside(t, armings(e))
				expectPanicsFromInside(t, again)
			})
		}
		after := e.Stats()
		after.Wakeups = before.Wakeups
		equal(t, "Stats", after, before)
		untouched()
		expectEveryShardToFire(t, e)
	})
}

func TestArmingAnOutsideTimerOfTheDefaultEngineFromABubblePanics(t *testing.T) {
	again, untouched := rearmings(t, engine.Default())
	bubble(t, func(t *testing.T) { expectPanicsFromInside(t, again) })
	untouched()
	expectEveryShardToFire(t, engine.Default())
}

func TestTimersGoOnWhileABubbleMisusesTheirEngine(t *testing.T) {
	eachPool(t, func(t *testing.T, o engine.Options) {
		e := start(t, o)
		tk := e.NewTicker(200 * time.Microsecond)
		for range 5 {
			again, untouched := rearmings(t, e)
			waiting := e.NewTimer(3 * time.Millisecond)
			bubble(t, func(t *testing.T) {
				expectPanicsFromInside(t, armings(e))
				expectPanicsFromInside(t, again)
			})
			await(t, waiting.C, "a timer that was pending meanwhile")
			await(t, tk.C, "a tick")
			untouched()
		}
	})
}

func TestArmingABubblesEngineFromOutsidePanics(t *testing.T) {
	// Channels that are made outside a bubble can be used on both sides.
	calls, done := make(chan map[string]func()), make(chan struct{})
	defer close(calls)
	go func() {
		for batch := range calls {
			for _, call := range batch {
				panicsWith(t, "synctest bubble was armed from outside", call)
			}
			done <- struct{}{}
		}
	}()
	outside := func(batch map[string]func()) { calls <- batch; <-done }
	bubble(t, func(t *testing.T) {
		e := start(t, engine.Options{})
		again, untouched := rearmings(t, e)
		outside(armings(e))
		outside(again)
		untouched()
		expectEveryShardToFire(t, e)
	})
}

func TestStoppingFromABubbleHarmsNoOtherTimer(t *testing.T) {
	eachPool(t, func(t *testing.T, o engine.Options) {
		e := start(t, o)
		for _, d := range []time.Duration{time.Microsecond, 2 * time.Millisecond, time.Hour} {
			callback, channel, tk, every := e.AfterFunc(d, idle), e.NewTimer(d), e.NewTicker(d), e.Every(d, idle)
			_, cancel := e.WithTimeout(context.Background(), d)
			waiting := e.NewTimer(5 * time.Millisecond)
			bubble(t, func(t *testing.T) {
				equal(t, "Stop of a channel timer", channel.Stop(), true)
				callback.Stop()
				tk.Stop()
				every.Stop()
				cancel()
			})
			await(t, waiting.C, "a timer that was pending meanwhile")
			equal(t, "Pending", e.Stats().Pending, 0)
			expectEveryShardToFire(t, e)
		}
	})
}

func TestClosingFromABubbleHarmsNoOtherTimer(t *testing.T) {
	other := start(t, engine.Options{})
	eachPool(t, func(t *testing.T, o engine.Options) {
		for _, state := range []string{"at rest", "ticking", "in a callback"} {
			e := start(t, o)
			release := idle
			if state != "at rest" {
				tk := e.NewTicker(500 * time.Microsecond)
				for range 12 {
					await(t, tk.C, "a tick")
				}
			}
			if state == "in a callback" {
				release = jam(t, e, 1)
			}
			ctx, cancel := e.WithTimeout(t.Context(), 10*time.Millisecond)
			defer cancel()
			slept := make(chan struct{})
			go func() { e.Sleep(10 * time.Millisecond); close(slept) }()
			waiting := other.NewTimer(10 * time.Millisecond)
			time.Sleep(time.Millisecond)
			bubble(t, func(t *testing.T) { equal(t, "Close", e.Close(), nil) })
			await(t, slept, "a sleep on the engine that was closed "+state)
			await(t, ctx.Done(), "its context")
			await(t, waiting.C, "a timer of another engine")
			release()
			shutDown(t, e)
		}
	})
}
