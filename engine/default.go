package engine

import (
	"context"
	"time"
)

var std Engine

// Default returns the engine behind the package functions. It has zero [Options]
// unless [Configure] gave it others, starts with its first timer, and cannot be
// closed.
//
// Inside a testing/synctest bubble it starts nothing, and hands each timer to
// the runtime, where neither its options nor [Engine.Stats] apply.
func Default() *Engine { return &std }

func (e *Engine) mustBeDefault() {
	if e != &std {
		panic("engine: use of a zero Engine; get one from New or Default")
	}
}

// AfterFunc is [Engine.AfterFunc] on the default engine.
func AfterFunc(d time.Duration, f func()) *Timer { return std.AfterFunc(d, f) }

// AtFunc is [Engine.AtFunc] on the default engine.
func AtFunc(at time.Time, f func()) *Timer { return std.AtFunc(at, f) }

// InitTimer is [Engine.InitTimer] on the default engine.
func InitTimer(t *Timer, f func()) { std.InitTimer(t, f) }

// NewTimer is [Engine.NewTimer] on the default engine.
func NewTimer(d time.Duration) *Timer { return std.NewTimer(d) }

// After is [Engine.After] on the default engine.
func After(d time.Duration) <-chan time.Time { return std.After(d) }

// NewTicker is [Engine.NewTicker] on the default engine.
func NewTicker(d time.Duration) *Ticker { return std.newTicker(d) }

// Every is [Engine.Every] on the default engine.
func Every(period time.Duration, f func()) *Ticker { return std.Every(period, f) }

// Sleep is [Engine.Sleep] on the default engine.
func Sleep(d time.Duration) { std.Sleep(d) }

// SleepUntil is [Engine.SleepUntil] on the default engine.
func SleepUntil(ctx context.Context, at time.Time) error { return std.SleepUntil(ctx, at) }

// WithTimeout is [Engine.WithTimeout] on the default engine.
func WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return std.WithTimeout(parent, d)
}

// WithTimeoutCause is [Engine.WithTimeoutCause] on the default engine.
func WithTimeoutCause(parent context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	return std.WithTimeoutCause(parent, d, cause)
}

// WithDeadline is [Engine.WithDeadline] on the default engine.
func WithDeadline(parent context.Context, at time.Time) (context.Context, context.CancelFunc) {
	return std.WithDeadline(parent, at)
}

// WithDeadlineCause is [Engine.WithDeadlineCause] on the default engine.
func WithDeadlineCause(parent context.Context, at time.Time, cause error) (context.Context, context.CancelFunc) {
	return std.WithDeadlineCause(parent, at, cause)
}
