package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/shard"
)

// WithTimeout is [Engine.WithDeadline] for d from now.
func (e *Engine) WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return e.WithTimeoutCause(parent, d, nil)
}

// WithTimeoutCause is [Engine.WithDeadlineCause] for d from now.
func (e *Engine) WithTimeoutCause(parent context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	now := time.Now()
	return e.withDeadline(parent, now, now.Add(d), cause)
}

// WithDeadline is context.WithDeadline, made punctual. The context is the standard
// library's own, and a timer of the engine wakes the runtime at its deadline. So it
// costs a little more, and ends even if every worker is busy or the engine is closed.
//
// Call cancel as soon as the work is done; go vet will not remind you. The engine's
// timer stays until then or until the deadline, even if the parent ends first.
func (e *Engine) WithDeadline(parent context.Context, at time.Time) (context.Context, context.CancelFunc) {
	return e.WithDeadlineCause(parent, at, nil)
}

// WithDeadlineCause is [Engine.WithDeadline], and makes cause the result of
// context.Cause if the deadline passes. Cancelling does not set it.
func (e *Engine) WithDeadlineCause(parent context.Context, at time.Time, cause error) (context.Context, context.CancelFunc) {
	return e.withDeadline(parent, time.Now(), at, cause)
}

func (e *Engine) withDeadline(parent context.Context, now, at time.Time, cause error) (context.Context, context.CancelFunc) {
	if parent == nil {
		panic("engine: cannot create context from nil parent")
	}
	c := clock.Of(now)
	g := e.groupOn(c)
	ctx, cancel := context.WithDeadlineCause(parent, at, cause)
	// A context that has its parent's earlier deadline has no timer to be woken for.
	if own, _ := ctx.Deadline(); g == nil || own != at || ctx.Err() != nil {
		return ctx, cancel
	}
	w := wakeUps.Get().(*wakeUp)
	use := w.uses.Load()
	if !g.Arm(&w.node, node.Context, c.At(at), c.At(now)) {
		return ctx, cancel
	}
	return ctx, func() {
		if w.uses.CompareAndSwap(use, use+1) {
			w.release(ctx)
		}
		cancel()
	}
}

// wakeUp is the engine's timer of a context. It does not refer to the context, which
// is therefore collected as soon as a standard one would be.
type wakeUp struct {
	node node.Node
	uses atomic.Uint64 // how often it was released; a second call of cancel must not do that again
}

// wakeUps holds idle ones. Allocating one for each context cost a tenth of the call.
var wakeUps = sync.Pool{New: func() any { return new(wakeUp) }}

func (w *wakeUp) release(ctx context.Context) {
	if ctx.Err() == context.DeadlineExceeded {
		shard.Expire(&w.node)
	} else {
		shard.Stop(&w.node)
	}
	wakeUps.Put(w)
}
