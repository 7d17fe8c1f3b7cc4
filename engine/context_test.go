package engine_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/punctual/punctual/engine"
)

func TestContextsAndDirectChildrenCostNoGoroutine(t *testing.T) {
	eachEngine(t, func(t *testing.T, e *engine.Engine) {
		before := liveGoroutines()
		var cancels []context.CancelFunc
		keep := func(ctx context.Context, cancel context.CancelFunc) context.Context {
			ctx.Done()
			cancels = append(cancels, cancel)
			return ctx
		}
		for range 500 {
			for _, parent := range []context.Context{context.Background(), t.Context()} {
				ctx := keep(e.WithTimeout(parent, time.Hour))
				keep(context.WithCancel(ctx))
				keep(context.WithTimeout(ctx, time.Minute))
				keep(e.WithTimeout(ctx, time.Minute))
				keep(e.WithTimeout(ctx, day))
			}
		}
		if extra := liveGoroutines() - before; extra > fewGoroutines() {
			t.Errorf("%d goroutines for %d contexts", extra, len(cancels))
		}
		for _, cancel := range cancels {
			cancel()
		}
		equal(t, "Pending after cancelling", e.Stats().Pending, 0)
	})
}

func TestCancelReleasesTheTimerOfAContextThatItsParentEnded(t *testing.T) {
	eachEngine(t, func(t *testing.T, e *engine.Engine) {
		parent, cancelParent := context.WithCancel(t.Context())
		ctx, cancel := e.WithTimeout(parent, time.Hour)
		done := ctx.Done()
		cancelParent()
		equal(t, "the earlier Done is closed", ready(done), true)
		cancel()
		equal(t, "Pending", e.Stats().Pending, 0)
	})
}

// What a context's AfterFunc method is given is users' code, so it may block.
func TestBlockedAfterFuncDelaysNoOtherContext(t *testing.T) {
	type afterFuncer interface{ AfterFunc(func()) func() bool }
	eachEngine(t, func(t *testing.T, e *engine.Engine) {
		wait, _ := gate(t)
		started := make(chan struct{}, 1)
		block := func() { started <- struct{}{}; <-wait }
		for _, d := range []time.Duration{time.Millisecond, 0, time.Millisecond} {
			ctx, cancel := e.WithTimeout(t.Context(), d)
			defer cancel()
			if own, ok := ctx.(afterFuncer); ok {
				own.AfterFunc(block)
			} else {
				context.AfterFunc(ctx, block)
			}
			await(t, started, "the registered function")
		}
	})
}

// watchEnd polls a context in one of several styles until it ends, checking
// that its views never disagree, and returns how it ended.
func watchEnd(ctx context.Context, t *testing.T, style int) [2]error {
	for begin := time.Now(); time.Since(begin) < patience; runtime.Gosched() {
		var over bool
		switch style % 4 {
		case 0:
			over = ctx.Err() != nil
		case 1:
			over = ready(ctx.Done())
		case 2:
			over = context.Cause(ctx) != nil
		case 3:
			over = fmt.Sprint(ctx) != "" && ctx.Err() != nil
		}
		if over {
			equal(t, "a fresh Done is closed once it has ended", ready(ctx.Done()), true)
			return [2]error{ctx.Err(), context.Cause(ctx)}
		}
	}
	t.Error("the context never ended")
	return [2]error{}
}

func TestContextEndsOneWayWhenEverythingRaces(t *testing.T) {
	legal := map[[2]error]bool{
		{context.DeadlineExceeded, errOwn}:   true,
		{context.Canceled, context.Canceled}: true,
		{context.Canceled, errParent}:        true,
	}
	conformLive(t, []subject{waitSubjects[0], waitSubjects[3], waitSubjects[len(waitSubjects)-1]}, func(t *testing.T, c clock) {
		for round := 0; round < scaled(8000, 1200) && !t.Failed(); round++ {
			parent, cancelParent := context.WithCancelCause(context.Background())
			if round%5 == 0 {
				parent = context.Background()
			}
			d := time.Duration(round%31) * time.Microsecond
			begin := time.Now()
			ctx, cancel := c.WithTimeoutCause(parent, d, errOwn)
			var seen [3][2]error
			var wg sync.WaitGroup
			wg.Go(func() { dawdle(time.Duration(round%37) * time.Microsecond); cancel() })
			wg.Go(func() { dawdle(time.Duration(round%41) * time.Microsecond); cancelParent(errParent) })
			wg.Go(func() {
				seen[0] = watchEnd(ctx, t, round)
				if errors.Is(seen[0][0], context.DeadlineExceeded) && time.Since(begin) < d {
					t.Error("expired early")
				}
			})
			wg.Go(func() { seen[1] = watchEnd(ctx, t, round/4) })
			wg.Go(func() {
				dawdle(time.Duration(round%43) * time.Microsecond)
				derived, release := context.WithCancel(ctx)
				defer release()
				seen[2] = watchEnd(derived, t, 1)
			})
			wg.Wait()
			final := [2]error{ctx.Err(), context.Cause(ctx)}
			if !legal[final] || seen != [3][2]error{final, final, final} {
				t.Errorf("round %d: ended with %v, but two watchers and a child saw %v", round, final, seen)
			}
		}
	})
}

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
				await(t, done, "the last of the chain")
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

// A receiver that already holds Done calls nothing more, so only the parent's
// end can wake it, however many ways the parent is ending at once.
func TestChildHearsOfAParentThatEndsTwice(t *testing.T) {
	conformLive(t, []subject{waitSubjects[0], waitSubjects[3]}, func(t *testing.T, c clock) {
		for round := range scaled(30_000, 5000) {
			parent, cancelParent := c.WithTimeout(context.Background(), []time.Duration{time.Hour, time.Microsecond}[round%2])
			before, cancelBefore := c.WithTimeout(parent, day)
			done := before.Done()
			var wg sync.WaitGroup
			wg.Go(cancelParent)
			wg.Go(cancelParent)
			during, cancelDuring := c.WithTimeout(parent, day)
			await(t, during.Done(), "a child made while its parent ends")
			await(t, done, "a child made before its parent ends")
			wg.Wait()
			cancelBefore()
			cancelDuring()
		}
	})
}

func TestDoneIsClosedWhenAnyCancelReturns(t *testing.T) {
	conformLive(t, []subject{waitSubjects[0], waitSubjects[3]}, func(t *testing.T, c clock) {
		for round := 0; round < scaled(20_000, 3000) && !t.Failed(); round++ {
			ctx, cancel := c.WithTimeout(context.Background(), time.Hour)
			done := ctx.Done()
			var wg sync.WaitGroup
			for range 2 {
				wg.Go(func() { cancel(); equal(t, "Done closed after cancel", ready(done), true) })
			}
			wg.Wait()
		}
	})
}
