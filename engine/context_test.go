package engine_test

import (
	"context"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/punctual/punctual/engine"
)

func TestDeepChainEndsThroughout(t *testing.T) {
	conform(t, waitSubjects, func(t *testing.T, c clock) {
		for _, cancelled := range []bool{false, true} {
			root, cancelRoot := context.WithCancelCause(t.Context())
			ctx, cancel := c.WithTimeoutCause(root, time.Hour, errOwn)
			defer cancel()
			for depth := range 300 {
				switch depth % 5 {
				case 0:
					ctx, cancel = context.WithCancel(ctx)
				case 1:
					ctx = context.WithValue(ctx, contextKey(depth), depth)
				default:
					ctx, cancel = c.WithTimeout(ctx, day)
				}
				defer cancel()
			}
			done := ctx.Done()
			if cancelled {
				cancelRoot(errParent)
				equal(t, "the last of the chain has ended", ready(done), true)
				ended(ctx, t, context.Canceled, errParent)
				continue
			}
			begin := time.Now()
			<-done
			equal(t, "time to expiry", time.Since(begin), time.Hour)
			cancelRoot(errParent)
			ended(ctx, t, context.DeadlineExceeded, errOwn)
		}
	})
}

func TestContextsAndTheirDescendantsCostNoGoroutine(t *testing.T) {
	eachEngine(t, func(t *testing.T, e *engine.Engine) {
		before := liveGoroutines()
		watched := func(ctx context.Context, cancel context.CancelFunc) context.Context {
			ctx.Done()
			t.Cleanup(cancel)
			return ctx
		}
		for range 200 {
			ctx := watched(e.WithTimeout(t.Context(), time.Hour))
			for _, parent := range []context.Context{ctx, context.WithValue(ctx, contextKey(0), 0), embedding{ctx}} {
				watched(context.WithCancel(parent))
				watched(context.WithTimeout(parent, time.Minute))
				watched(e.WithTimeout(parent, time.Minute))
				watched(e.WithTimeout(parent, day))
				defer context.AfterFunc(parent, idle)()
			}
		}
		if extra := liveGoroutines() - before; extra > fewGoroutines() {
			t.Errorf("%d more goroutines", extra)
		}
	})
}

func TestCancellingAParentEndsAllItsChildrenOnTheCallersGoroutine(t *testing.T) {
	defer oneProcessor()() // a goroutine that cancel started would hardly have run
	e := start(t, engine.Options{})
	parent, cancelParent := context.WithCancel(t.Context())
	children := make([]<-chan struct{}, scaled(100_000, 5000))
	for i := range children {
		ctx, cancel := e.WithTimeout(parent, time.Hour)
		t.Cleanup(cancel)
		children[i] = ctx.Done()
	}
	before := goroutinesStarted()
	cancelParent()
	if started := goroutinesStarted() - before; started > uint64(fewGoroutines()) {
		t.Errorf("cancel started %d goroutines", started)
	}
	for i, done := range children {
		if !ready(done) {
			t.Fatalf("child %d has not ended", i)
		}
	}
}

// A caller that wakes from a timeout cancels what it derived. A backend that holds
// the derived context must still see a timeout.
func TestTimeoutReachesAWrappedChildAsDeadlineExceeded(t *testing.T) {
	conformLive(t, waitSubjects, func(t *testing.T, c clock) {
		for round := 0; round < 40 && !t.Failed(); round++ {
			first, cancelFirst := c.WithTimeout(context.Background(), 300*time.Microsecond)
			last, cancelLast := context.WithCancel(context.WithValue(first, contextKey(0), 0))
			awaitEnd(first, t)
			cancelLast()
			ended(last, t, context.DeadlineExceeded, context.DeadlineExceeded)
			cancelFirst()
		}
	})
}

// Whatever Err costs under package context, at any depth, it costs here.
func TestContextIsOfTheStandardType(t *testing.T) {
	conformLive(t, waitSubjects, func(t *testing.T, c clock) {
		parent := t.Context()
		for _, d := range []time.Duration{time.Hour, day, time.Minute, 0} {
			ours, cancelOurs := c.WithTimeout(parent, d)
			defer cancelOurs()
			standard, cancelStandard := context.WithTimeout(parent, d)
			defer cancelStandard()
			equal(t, "type", reflect.TypeOf(ours), reflect.TypeOf(standard))
			parent = ours
		}
	})
}

func TestStatsCountEachContextOnce(t *testing.T) {
	bubble(t, func(t *testing.T) {
		e := start(t, engine.Options{})
		expect := func(when string, pending int, fired, stopped uint64) {
			t.Helper()
			expectCounts(t, e, when, pending, fired, stopped)
			equal(t, when+": Lateness.Count", e.Stats().Lateness.Count(), fired)
		}
		_, cancel := e.WithTimeout(t.Context(), time.Second)
		expect("made", 1, 0, 0)
		cancel()
		cancel()
		expect("cancelled", 0, 0, 1)

		_, cancel = e.WithTimeout(t.Context(), time.Second)
		pass(time.Second)
		expect("expired", 0, 1, 1)
		cancel()
		expect("expired, then cancelled", 0, 1, 1)

		ctx, cancel := e.WithTimeout(t.Context(), time.Second)
		<-ctx.Done()
		cancel() // perhaps ahead of the engine's round
		expect("cancelled on waking from its expiry", 0, 2, 1)

		parent, cancelParent := context.WithTimeout(t.Context(), time.Hour)
		_, cancel = e.WithTimeout(parent, day)
		expect("with its parent's deadline", 0, 2, 1)
		cancel()
		_, cancel = e.WithTimeout(parent, 0)
		cancel()
		expect("born expired", 0, 2, 1)

		_, cancel = e.WithTimeout(parent, time.Minute)
		_, cancelLate := e.WithTimeout(parent, time.Minute)
		defer cancelLate()
		cancelParent()
		cancel()
		expect("ended by their parent, and one cancelled", 1, 2, 2)
		pass(time.Minute)
		expect("at the other's deadline", 0, 3, 2)
		_, cancel = e.WithTimeout(parent, time.Minute)
		expect("under an ended parent", 0, 3, 2)
		cancel()
	})
}

func TestStatsCountEachContextOnceWhenCancelsRaceItsExpiry(t *testing.T) {
	e := start(t, engine.Options{})
	var counted uint64
	for round := 0; round < scaled(3000, 500) && !t.Failed(); round++ {
		ctx, cancel := e.WithTimeout(context.Background(), time.Duration(20+round%31)*time.Microsecond)
		bornEnded := ctx.Err() != nil // or ended since, so it may have no timer
		var wg sync.WaitGroup
		wg.Go(func() { dawdle(time.Duration(round%67) * time.Microsecond); cancel() })
		wg.Go(func() { <-ctx.Done(); cancel() })
		wg.Wait()
		s := e.Stats()
		if n := s.Fired + s.Stopped - counted; s.Pending != 0 || n > 1 || n == 0 && !bornEnded {
			t.Errorf("round %d: counted %d times, and %d pending", round, n, s.Pending)
		}
		counted = s.Fired + s.Stopped
	}
}

// The engine's wake-up is what makes a context punctual.
func TestEngineWakesForAContextsDeadline(t *testing.T) {
	e := start(t, engine.Options{})
	eventually(t, "a context that is still open when it is made", func() bool {
		ctx, cancel := e.WithTimeout(t.Context(), 5*time.Millisecond)
		t.Cleanup(cancel)
		return ctx.Err() == nil
	})
	eventually(t, "the round", func() bool { s := e.Stats(); return s.Fired > 0 && s.Wakeups > 0 && s.Pending == 0 })
}
