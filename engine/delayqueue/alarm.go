package delayqueue

import (
	"context"
	"time"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/internal/timeline"
	"github.com/punctual/punctual/internal/alarm"
	"github.com/punctual/punctual/internal/clock"
)

// sleeper is the leader's timer. One goroutine uses it at a time.
type sleeper interface {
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

// runtimeAlarm waits on a timer of the runtime.
type runtimeAlarm struct {
	line  *timeline.Line
	timer alarm.Timer // reused outside synctest bubbles
}

func (a *runtimeAlarm) sleep(c clock.Clock, at int64, wake, done <-chan struct{}) {
	timer := &a.timer
	if c == clock.Virtual {
		timer = new(alarm.Timer) // a timer must not cross a bubble's edge
	}
	timer.Set(at, time.Until(a.line.Alarm(at)))
	select {
	case <-timer.C():
		return
	case <-wake:
	case <-done:
	}
	timer.Stop()
}
