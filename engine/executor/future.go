package executor

import (
	"context"
	"time"

	"github.com/punctual/punctual/engine/internal/await"
	"github.com/punctual/punctual/internal/clock"
)

// Future is the handle of a scheduled task. Any goroutine may call any method
// at any time. Once settled it refers to its result, and no longer to the task.
type Future[T any] struct {
	// The runner's during a run, and constant once settled. It comes first
	// because Go pads an empty last field.
	value T
	task  task
}

// closed is the Done channel of a future that was settled before anybody asked.
var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Wait blocks until the future is settled and no run is in progress, and returns
// the result. If ctx ends first it returns that error, and the task goes on. A
// task that waits for its own future waits for itself.
func (f *Future[T]) Wait(ctx context.Context) (T, error) {
	if err := await.Closed(ctx, f.Done()); err != nil {
		var none T
		return none, err
	}
	if f.task.progress == nil {
		return f.value, ErrCanceled
	}
	return f.value, f.task.progress.err
}

// Done returns a channel that is closed when Wait would not block. The first
// call may allocate it.
func (f *Future[T]) Done() <-chan struct{} {
	t := &f.task
	t.stripe.mu.Lock()
	defer t.stripe.mu.Unlock()
	if t.progress != nil && t.progress.done != nil {
		return t.progress.done
	}
	if t.state == settled {
		return closed
	}
	if x := t.stripe.executor; x.clock == clock.Real {
		// Panics in a bubble. Closing a bubble's channel from outside would be fatal.
		x.enterClock()
	}
	t.progressLocked().done = make(chan struct{})
	return t.progress.done
}

// Cancel makes the future end with [ErrCanceled], and returns false if it was
// already settled or cancelled. A waiting task never runs, and its place and
// memory are freed at once. A running task has its context cancelled and its
// result discarded. Cancel does not wait for it: follow with Wait for that.
// It costs one lock and the stopping of a timer, and allocates nothing unless the
// task has a [WithContext].
func (f *Future[T]) Cancel() bool {
	t := &f.task
	t.stripe.mu.Lock()
	was := t.state
	run := t.cancelLocked()
	t.stripe.unlock()
	if run != nil {
		run.end(byCancel)
	}
	return was == waiting || was == running
}

// When returns the time of the next run, jitter included, which may have passed
// if no worker is free. It returns false during a run, and once settled.
func (f *Future[T]) When() (at time.Time, pending bool) {
	t := &f.task
	t.stripe.mu.Lock()
	defer t.stripe.mu.Unlock()
	if t.state != waiting {
		return at, false
	}
	return t.whenLocked(), true
}
