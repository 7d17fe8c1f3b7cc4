package engine

import (
	"sync"
	"time"

	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/shard"
)

// foreign is a timer of the default engine inside a synctest bubble. The runtime
// keeps it, because the engine's goroutines are outside the bubble, and none may
// be left running inside.
type foreign struct {
	mu    sync.Mutex // keeps when in step with timer
	timer *time.Timer
	when  int64 // 0 once stopped
}

// clockOf returns the clock of a result of Engine.enter.
func clockOf(g *shard.Group) clock.Clock {
	if g == nil {
		return clock.Virtual
	}
	return g.Clock()
}

// borrow makes t a front for a timer of the runtime.
func (t *Timer) borrow(timer *time.Timer, when int64) {
	t.node.Init(node.NewTag(clock.Virtual, false, 0).With(node.Foreign), node.PointerAction(&foreign{timer: timer, when: when}))
}

func (t *Timer) foreign() *foreign { return node.Pointer[foreign](t.node.Value) }

func (f *foreign) stop() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.when = 0
	return f.timer.Stop()
}

func (f *foreign) reset(when, now int64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.when = when
	return f.timer.Reset(time.Duration(when - now))
}

func (f *foreign) deadline() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.when <= clock.Virtual.Now() {
		return 0
	}
	return f.when
}
