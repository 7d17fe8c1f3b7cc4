package engine

import (
	"runtime"
	"time"

	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/shard"
)

// Ticker is a repeating event, which keeps its phase. Any goroutine may call any method at any time.
type Ticker struct {
	// C receives the time of each tick. It is nil for a ticker from Every.
	C <-chan time.Time

	source tickSource
}

// tickSource is a *chanTicker, a *relayedTicker, a *heartbeat or, in a bubble, a *time.Ticker.
type tickSource interface {
	Stop()
	Reset(period time.Duration)
}

// chanTicker is what the engine holds of a Ticker. It must not keep the Ticker or
// its channel reachable.
type chanTicker struct {
	timer Timer
	tick  node.Tick
}

func (t *chanTicker) Stop() { shard.Stop(&t.timer.node) }

func (t *chanTicker) drop() { shard.DropTicker(&t.timer.node) }

func (t *chanTicker) Reset(period time.Duration) {
	shard.ResetTicker(&t.timer.node, period, t.timer.now())
}

// NewTicker sends the time on the ticker's channel every d, and drops ticks for
// a slow reader. A tick needs no worker and allocates nothing, but costs a
// wake-up whether or not anyone reads. The collector stops a ticker once its channel
// is unreachable. NewTicker panics if d is zero or less.
func (e *Engine) NewTicker(d time.Duration) *Ticker { return e.newTicker(d) }

// newTicker is called directly by both functions named NewTicker, so that their
// caller is at a known depth.
func (e *Engine) newTicker(d time.Duration) *Ticker {
	checkPeriod("NewTicker", d)
	g, now := e.enter()
	if g == nil {
		borrowed := time.NewTicker(d)
		return &Ticker{C: borrowed.C, source: borrowed}
	}
	var maker [1]uintptr
	runtime.Callers(3, maker[:]) // above Callers, newTicker and NewTicker
	t := &chanTicker{tick: node.Tick{Maker: maker[0], Period: d}}
	if leakProfile && g.Clock() == clock.Real {
		return newRelayedTicker(g, t)
	}
	c := make(chan time.Time, 1)
	t.tick.Attach(c, t.drop)
	t.timer.node.Value = node.PointerAction(&t.tick)
	g.Arm(&t.timer.node, node.Ticker, clock.Add(now, d), now)
	return &Ticker{C: c, source: t}
}

func checkPeriod(call string, d time.Duration) {
	if d <= 0 {
		panic("engine: non-positive interval for " + call + ": " + d.String())
	}
}

// Stop ends the ticks, until Reset. No tick is received after it returns; of a
// ticker from Every, at most a run that was already handed over takes place. It
// does nothing on a zero Ticker, and allocates nothing.
func (t *Ticker) Stop() {
	if t.source != nil {
		t.source.Stop()
	}
}

// Reset sets the period to d and starts a new phase from now, also after Stop.
// No earlier tick is received after it returns. It allocates as [Timer.Reset]
// does, and panics if d is zero or less, or on a zero Ticker.
func (t *Ticker) Reset(d time.Duration) {
	checkPeriod("Ticker.Reset", d)
	if t.source == nil {
		panic("engine: Reset of a zero Ticker; use NewTicker or Every")
	}
	t.source.Reset(d)
}
