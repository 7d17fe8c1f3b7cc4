package loop

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/punctual/punctual/engine/durable/internal/nodeclock"
	"github.com/punctual/punctual/engine/durable/internal/store"
)

// task is one attempt, from its claim until its outcome is recorded. Attempt
// does not change; the loop owns the other fields.
type task struct {
	store.Attempt
	lease    lease
	end      context.CancelCauseFunc // of the handler's context
	returned bool
}

var errExited = errors.New("the handler called runtime.Goexit")

// start calls the handler on a goroutine of its own.
func (r *run) start(t *task) {
	if t.lease.lapsed(nodeclock.Now(), r.Lease) {
		return // the process was paused since the claim
	}
	ctx, end := context.WithCancelCause(r.handlers)
	t.end = end
	r.held[t.Holder] = t
	r.running++
	r.spawned++
	go r.work(ctx, t)
}

// work runs off the loop.
func (r *run) work(ctx context.Context, t *task) {
	a := &t.Attempt
	report := func(o store.Outcome) {
		at := nodeclock.Now()
		r.finish(func() { r.returned(t, o, at) })
	}
	next, err := following(a)
	switch {
	case err != nil:
		// The series could not go on after a run here, so it is left for a
		// replica that has its time zone, or a newer release.
		r.faults.report(ctx, "read a schedule", err)
		report(excused(a, err, r.Retry.Wait(a.Attempt)))
		return
	case abandonedLast(a, r.Retry):
		report(exhausted(a, next, a.Attempt-1, store.Abandoned))
		return
	case r.handlers.Err() != nil:
		report(excused(a, context.Cause(r.handlers), 0))
		return
	}

	err = errExited // stays if the handler neither returns nor panics
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v\n\n%s", v, debug.Stack())
			r.faults.log.Error("durable: a handler panicked", "key", a.Key, "error", err)
		}
		switch {
		case err == nil:
			report(succeeded(a, next))
		case r.handlers.Err() != nil:
			report(excused(a, err, 0))
		default:
			report(failed(a, next, err, r.Retry))
		}
	}()
	err = r.Handle(ctx, a.Row)
}

// returned frees t's worker, and queues its outcome if its lease lasted until the time at.
func (r *run) returned(t *task, o store.Outcome, at time.Time) {
	r.running--
	t.returned = true
	if r.held[t.Holder] != nil && t.lease.lapsed(at, r.Lease) {
		r.lose(t)
	}
	t.end(nil)
	if r.held[t.Holder] != nil {
		r.queueOutcome(record{o, at})
	}
}
