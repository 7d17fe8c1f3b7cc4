package executor

import (
	"context"
	"time"
)

// SetWallClock gives a new executor a wall clock that a test can step.
func (x *Executor) SetWallClock(now func() time.Time, watch func(context.Context, func())) {
	x.wall.now, x.wall.watch = now, watch
}

// PollSteps is the watch of systems without timerfd.
var PollSteps = pollSteps

// Callback is what engine/inspect lists the future's timer under.
func (f *Future[T]) Callback() uintptr { return f.task.job.Callback() }
