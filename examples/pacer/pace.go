package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/punctual/punctual/engine"
)

// sendOnTicks calls send n times, once for each tick. Use it for one sender that
// always has something to send. A ticker keeps its phase, and holds at most one
// tick for a sender that has fallen behind, so lost time is not made up.
func sendOnTicks(ctx context.Context, period time.Duration, n int, send func() error) error {
	ticker := engine.NewTicker(period)
	defer ticker.Stop()
	for range n {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := send(); err != nil {
			return err
		}
	}
	return nil
}

// sendWithin calls send n times, as fast as limiter allows. Use it when several
// senders share a rate, or when a sender may make up lost time in a burst.
func sendWithin(ctx context.Context, limiter *rate.Limiter, n int, send func() error) error {
	for range n {
		if err := wait(ctx, limiter); err != nil {
			return err
		}
		if err := send(); err != nil {
			return err
		}
	}
	return nil
}

// wait stands in for limiter.Wait, which sleeps on a timer of the runtime. Here
// the limiter only says when, and the engine does the waiting.
func wait(ctx context.Context, limiter *rate.Limiter) error {
	now := time.Now()
	turn := limiter.ReserveN(now, 1)
	if !turn.OK() {
		return fmt.Errorf("the limiter's burst is %d, but must be at least 1", limiter.Burst())
	}
	err := ctx.Err()
	if delay := turn.DelayFrom(now); delay > 0 {
		err = engine.SleepUntil(ctx, now.Add(delay))
	}
	if err != nil {
		turn.Cancel() // gives the turn to the other senders
	}
	return err
}
