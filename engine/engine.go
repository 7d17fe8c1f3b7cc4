package engine

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/shard"
)

// Engine keeps timers and runs their callbacks. Get one from [New] or
// [Default]. Any goroutine may call any method at any time.
type Engine struct {
	group   atomic.Pointer[shard.Group] // nil in the default engine until its first timer
	closing sync.Once
}

var errDefault = errors.New("engine: the default engine is shared and cannot be closed; make one with New")

// New starts an engine, or returns an error that names the bad option. It
// holds two file descriptors on Linux, and its fixed workers if it has any, until
// [Engine.Close]. It has other goroutines only while a timer is near.
func New(o Options) (*Engine, error) {
	c, err := o.config(clock.Here())
	if err != nil {
		return nil, err
	}
	e := new(Engine)
	e.group.Store(shard.Start(c))
	return e, nil
}

// enter begins a call that arms a timer. It returns the result of groupOn for the
// caller's clock, and that clock's reading.
func (e *Engine) enter() (*shard.Group, int64) {
	c, now := clock.Read()
	if g := e.group.Load(); g != nil && g.Clock() == c {
		return g, now
	}
	return e.groupOn(c), now
}

// groupOn returns the group that arms the timers of a caller who lives on c. It is
// nil for the default engine in a bubble, where the runtime keeps the timers.
func (e *Engine) groupOn(c clock.Clock) *shard.Group {
	g := e.group.Load()
	switch {
	case g != nil && g.Clock() == c:
		return g
	case g != nil && e != &std:
		panicAcrossBubble(c)
	}
	e.mustBeDefault()
	if c == clock.Virtual {
		return nil
	}
	return startDefault()
}

// panicAcrossBubble reports an arming by a caller who lives on c, of a timer that
// does not. Its alarm would be set on the wrong clock, and hang other timers.
func panicAcrossBubble(c clock.Clock) {
	if c == clock.Virtual {
		panic("engine: a timer or Engine of the real clock was armed from inside a synctest bubble; make it inside the bubble")
	}
	panic("engine: a timer or Engine of a synctest bubble was armed from outside that bubble")
}

// Close stops the engine's time, and returns without waiting for callbacks.
// Those already due and handed over still run. Pending timers, and those armed
// later, never fire, and Stop returns true for them. Sleeps and contexts still
// end on time.
//
// Close may be called again, and from a callback. It takes O(n) in the pending
// timers, and fails only on the default engine.
func (e *Engine) Close() error {
	g := e.group.Load()
	if g == nil || e == &std {
		e.mustBeDefault()
		return errDefault
	}
	e.closing.Do(func() {
		g.Close()
		runtime.AddCleanup(e, (*shard.Group).Release, g)
	})
	return nil
}

// Shutdown is [Engine.Close], and then waits until every callback has returned,
// or returns ctx's error. After a nil result the engine has no goroutine or file
// descriptor left. Called from a callback, it waits for itself: use Close there.
func (e *Engine) Shutdown(ctx context.Context) error {
	if err := e.Close(); err != nil {
		return err
	}
	done := e.group.Load().Done()
	select {
	case <-done:
	case <-ctx.Done():
	}
	select {
	case <-done:
		return nil
	default:
		return ctx.Err()
	}
}
