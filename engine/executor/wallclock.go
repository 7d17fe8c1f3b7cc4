package executor

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/punctual/punctual/engine/internal/await"
	"github.com/punctual/punctual/internal/clock"
)

// This file keeps WallClock plans in step with the wall clock.
//
// Their timers run on the monotonic clock, as all do. If the wall clock is set
// back, a timer fires too soon, and series.beginLocked arms it again. If it is set
// forward, or the machine was suspended, a timer would fire too late. So one
// goroutine for each executor waits for such steps, and brings the timers forward.

// leastStep is how much sooner a plan must be due for its timer to be moved. It
// trades lateness after a tiny step against moving timers for the mere noise of
// reading two clocks.
const leastStep = time.Millisecond

// wallClock is an executor's view of the wall clock.
type wallClock struct {
	// Tests replace these two, and nothing else does.
	now func() time.Time // has no monotonic reading
	// watch calls check after each step, and maybe at other times, until ctx ends.
	// It is nil in a synctest bubble, whose clock never steps.
	watch func(ctx context.Context, check func())

	starting sync.Once
	// Set by starting, under the lock of a stripe that is not drained. So they are
	// constant once the executor is.
	cancel context.CancelFunc
	exited chan struct{}
}

func (w *wallClock) init(c clock.Clock) {
	w.now = func() time.Time { return time.Now().Round(0) }
	if c == clock.Real {
		w.watch = watchSteps
	}
}

// start starts the goroutine that watches for steps, unless that has been done.
func (w *wallClock) start(check func()) {
	if w.watch == nil {
		return
	}
	w.starting.Do(func() {
		ctx, cancel := context.WithCancel(context.Background())
		w.cancel, w.exited = cancel, make(chan struct{})
		go func() {
			defer close(w.exited)
			w.watch(ctx, check)
		}()
	})
}

// stop tells the goroutine to end, if there is one. The executor is drained.
func (w *wallClock) stop() {
	if w.cancel != nil {
		w.cancel()
	}
}

// wait waits for the goroutine to end, after stop.
func (w *wallClock) wait(ctx context.Context) error {
	if w.exited == nil {
		return nil
	}
	return await.Closed(ctx, w.exited)
}

// pollSteps is a watch for a system that does not report steps.
func pollSteps(ctx context.Context, period time.Duration, check func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		check()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (s *stripe) addWallPlanLocked(t *task) {
	if s.wallPlans == nil {
		s.wallPlans = map[*task]uint64{}
	}
	s.wallCount++
	s.wallPlans[t] = s.wallCount
	s.executor.wall.start(s.executor.followWallClock)
}

// followWallClock brings forward the timer of each WallClock plan that is due
// sooner by the wall clock than by its timer.
func (x *Executor) followWallClock() {
	for i := range x.stripes {
		s := &x.stripes[i]
		s.mu.Lock()
		s.followWallClockLocked()
		s.mu.Unlock()
	}
}

func (s *stripe) followWallClockLocked() {
	x := s.executor
	wall := x.wall.now()
	now := x.clock.Now() // read last, so that any delay errs late
	var moved []*task
	for t := range s.wallPlans {
		if t.state != waiting {
			continue
		}
		if due := clock.Add(now, t.whenLocked().Sub(wall)); due < t.due-int64(leastStep) {
			t.due = due
			moved = append(moved, t)
		}
	}
	slices.SortFunc(moved, func(a, b *task) int {
		return cmp.Or(a.whenLocked().Compare(b.whenLocked()), cmp.Compare(s.wallPlans[a], s.wallPlans[b]))
	})
	rearmLocked(moved, now)
}
