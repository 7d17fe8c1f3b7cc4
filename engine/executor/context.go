package executor

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// Planned returns when the run that was given ctx was due, before any jitter.
// For a context that does not descend from a task's, it returns the zero time.
func Planned(ctx context.Context) time.Time {
	if c, ok := ctx.Value(runKey{}).(*runContext); ok {
		return c.planned
	}
	return time.Time{}
}

// Attempt returns the number of the attempt of a retry, or the run of a series,
// that was given ctx. The first is 1, as is the only run of any other task. For a
// context that does not descend from a task's, it returns 0.
func Attempt(ctx context.Context) int {
	if c, ok := ctx.Value(runKey{}).(*runContext); ok {
		return c.attempt
	}
	return 0
}

type runKey struct{}

// runContext is the context of one run. It behaves as one from
// context.WithCancelCause, but makes that only when Done is first called, so a
// task that never waits on its context costs one small allocation.
type runContext struct {
	planned time.Time
	attempt int
	values  context.Context            // of WithContext, or nil
	inner   atomic.Pointer[cancelable] // set once, by the first of Done and end
}

// cancelable is a standard context that holds no values, with its cancel function.
type cancelable struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func newCancelable() *cancelable {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &cancelable{ctx, cancel}
}

// The ways in which a run's context ends, each as a context that has ended so.
// Runs that never called Done share them.
var (
	byReturn   = endedBy(context.Canceled)
	byCancel   = endedBy(ErrCanceled)
	byShutdown = endedBy(ErrShutdown)
)

func endedBy(cause error) *cancelable {
	c := newCancelable()
	c.cancel(cause)
	return c
}

// end ends the context in one of the three ways, unless it has ended already.
func (c *runContext) end(way *cancelable) {
	if !c.inner.CompareAndSwap(nil, way) {
		c.inner.Load().cancel(context.Cause(way.ctx))
	}
}

func (*runContext) Deadline() (deadline time.Time, ok bool) { return deadline, false }

func (c *runContext) Done() <-chan struct{} {
	if c.inner.Load() == nil {
		c.inner.CompareAndSwap(nil, newCancelable())
	}
	return c.inner.Load().ctx.Done()
}

func (c *runContext) Err() error {
	if inner := c.inner.Load(); inner != nil {
		return inner.ctx.Err()
	}
	return nil
}

func (c *runContext) Value(key any) any {
	// Package context asks for its own type of context under a private key, to
	// read the cause, and to attach children without a goroutine.
	if inner := c.inner.Load(); inner != nil {
		if v := inner.ctx.Value(key); v != nil {
			return v
		}
	}
	return c.ownValue(key)
}

// ownValue answers for Planned, Attempt and the values of WithContext.
func (c *runContext) ownValue(key any) any {
	switch {
	case key == runKey{}:
		return c
	case c.values != nil:
		return context.WithoutCancel(c.values).Value(key)
	default:
		return nil
	}
}

// String keeps a logged context from being read field by field, which would race.
func (c *runContext) String() string {
	return fmt.Sprint("executor.Run(attempt ", c.attempt, ", planned ", c.planned, ")")
}

// detachedContext is the context of Unstarted.Run: the caller's, with the values
// that the run would have had.
type detachedContext struct {
	context.Context
	run *runContext
}

func (c *detachedContext) Value(key any) any {
	if v := c.run.ownValue(key); v != nil {
		return v
	}
	return c.Context.Value(key)
}

// String has the same purpose as that of runContext.
func (c *detachedContext) String() string { return c.run.String() }
