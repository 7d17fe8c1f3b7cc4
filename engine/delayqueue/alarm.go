package delayqueue

import (
	"context"
	"time"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/internal/timeline"
	"github.com/punctual/punctual/internal/clock"
)

// alarm is the leader's timer. One goroutine uses it at a time.
type alarm interface {
	// sleep returns at the deadline at, or sooner if either channel is ready. c is
	// the caller's clock.
	sleep(c clock.Clock, at int64, wake, done <-chan struct{})
}

// engineAlarm waits on a context, which unlike a timer ends on a closed engine.
type engineAlarm struct {
	engine *engine.Engine
	line   *timeline.Line
}

func (a engineAlarm) sleep(_ clock.Clock, at int64, wake, done <-chan struct{}) {
	due, cancel := a.engine.WithDeadline(context.Background(), a.line.Alarm(at))
	select {
	case <-due.Done():
	case <-wake:
	case <-done:
	}
	cancel()
}

// safeCut is the most by which a runtime timer is reset to earlier. Go 1.26
// can, rarely, miss such a Reset and keep the old deadline, even after Stop. The
// limit trades that much lateness for the allocation of a new timer.
const safeCut = int64(2 * time.Millisecond)

// runtimeAlarm reuses one time.Timer for as long as that is safe.
type runtimeAlarm struct {
	line    *timeline.Line
	timer   *time.Timer
	horizon int64 // the latest deadline that timer has ever had
}

func (a *runtimeAlarm) sleep(c clock.Clock, at int64, wake, done <-chan struct{}) {
	if c == clock.Virtual {
		a = &runtimeAlarm{line: a.line} // a timer must not cross a bubble's edge
	}
	d := time.Until(a.line.Alarm(at))
	if a.timer == nil || a.horizon-at > safeCut {
		a.timer, a.horizon = time.NewTimer(d), at
	} else {
		a.timer.Reset(d)
		a.horizon = max(a.horizon, at)
	}
	select {
	case <-a.timer.C:
		return
	case <-wake:
	case <-done:
	}
	a.timer.Stop()
}
