package engine

import (
	"context"
	"sync"
	"time"

	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/shard"
)

// Sleep pauses the calling goroutine for at least d. It needs no worker, ends on
// time even on a closed engine, and seldom allocates.
func (e *Engine) Sleep(d time.Duration) {
	if d > 0 {
		g, now := e.enter()
		sleep(g, clock.Add(now, d), now, nil)
	}
}

// SleepUntil is [Engine.Sleep] until a point in time, read as by
// [Engine.AtFunc]. It returns ctx's error if ctx ends first or has ended.
func (e *Engine) SleepUntil(ctx context.Context, at time.Time) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	g, now := e.enter()
	if when := clockOf(g).At(at); when > now && !sleep(g, when, now, ctx.Done()) {
		return ctx.Err()
	}
	return nil
}

// sleep waits until the deadline when, or returns false if done is closed first.
func sleep(g *shard.Group, when, now int64, done <-chan struct{}) bool {
	if g != nil {
		if !sleepOn(g, when, now, done) {
			return false
		}
		now = g.Clock().Now()
	}
	if now >= when {
		return true
	}
	// The engine is closed, or is the default one in a bubble.
	rest := time.NewTimer(time.Duration(when - now))
	defer rest.Stop()
	return receive(rest.C, done)
}

// sleepers holds idle timers of kind Sleep, with empty channels. They are of the
// real clock only, as a bubble's channel cannot be used outside it.
var sleepers = sync.Pool{New: func() any { return newSleeper() }}

func newSleeper() *node.Node { return &node.Node{Value: node.ChanAction(make(chan time.Time, 1))} }

// sleepOn is sleep on a timer of g. It returns true early if g is or gets closed.
func sleepOn(g *shard.Group, when, now int64, done <-chan struct{}) bool {
	var n *node.Node
	if g.Clock() == clock.Real {
		n = sleepers.Get().(*node.Node)
		defer sleepers.Put(n)
	} else {
		n = newSleeper()
	}
	if !g.Arm(n, node.Sleep, when, now) {
		return true
	}
	if receive(n.Value.Chan(), done) {
		return true
	}
	if !shard.Stop(n) {
		<-n.Value.Chan() // it has fired meanwhile
	}
	return false
}

// receive reports whether c was ready before done, which may be nil.
func receive(c <-chan time.Time, done <-chan struct{}) bool {
	if done == nil {
		<-c
		return true
	}
	select {
	case <-c:
		return true
	case <-done:
		return false
	}
}
