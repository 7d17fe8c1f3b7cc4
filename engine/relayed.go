package engine

import (
	"sync"
	"time"

	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/shard"
)

// relayedTicker is a ticker of the runtime, for each of whose ticks the engine wakes
// the runtime on time.
//
// It replaces chanTicker where the runtime has the goroutineleak profile. That takes
// a goroutine for leaked if only the engine's hidden pointer leads to its channel,
// and the runtime ends the program when such a goroutine is woken.
type relayedTicker struct {
	mu     sync.Mutex // keeps the two in step
	ticker *time.Ticker
	wakeUp *chanTicker // which has no channel
}

func newRelayedTicker(g *shard.Group, wakeUp *chanTicker) *Ticker {
	t := &relayedTicker{ticker: time.NewTicker(wakeUp.tick.Period), wakeUp: wakeUp}
	wakeUp.tick.Relay(t.ticker, wakeUp.drop)
	g.Init(&wakeUp.timer.node, node.Ticker, node.PointerAction(&wakeUp.tick))
	t.Reset(wakeUp.tick.Period)
	return &Ticker{C: t.ticker.C, source: t}
}

func (t *relayedTicker) Stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ticker.Stop()
	t.wakeUp.Stop()
}

func (t *relayedTicker) Reset(period time.Duration) {
	t.wakeUp.timer.now() // panics inside a bubble, before anything has changed
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ticker.Reset(period)
	// The clock is read after the runtime read it, so no wake-up comes before its tick.
	if open := shard.ResetTicker(&t.wakeUp.timer.node, period, t.wakeUp.timer.now()); !open {
		t.ticker.Stop()
	}
}
