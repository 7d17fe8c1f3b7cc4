// Package loop is Queue.Run: it claims due timers, calls their handlers,
// renews their leases and records their outcomes, on either kind of store.
//
// One goroutine, the loop, owns all fields of a run and of its tasks, and never
// waits for the database, a handler or the logger. Those run on other
// goroutines, which read only what does not change, and hand their results
// back as functions for the loop to call.
package loop

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/durable/internal/store"
	"github.com/punctual/punctual/engine/retry"
)

// Config describes a run. Every field is set and valid.
type Config struct {
	Store   *store.Store
	Queue   string
	Workers int
	Lease   time.Duration
	Grace   time.Duration
	Retry   retry.Policy
	Engine  *engine.Engine
	Logger  *slog.Logger
	Handle  func(context.Context, store.Row) error
}

// Why a handler's context ended, as context.Cause gives it.
var (
	errStopped   = errors.New("durable: Run has stopped, and its grace has passed")
	errLeaseLost = errors.New("durable: the timer's lease could not be renewed")
	errCancelled = errors.New("durable: the timer was cancelled")
)

type run struct {
	Config
	backend store.Backend
	faults  faultLog

	results chan func() // from the other goroutines
	spawned int         // goroutines whose last result has yet to come

	// Each context ends at its own stage of stopping, in this order.
	looking       context.Context // when Run's context ends; it ends sweeps, and a claim that still waits
	handlers      context.Context // after the grace; it ends any claim too
	statements    context.Context // when Run returns, or the store closes
	endLooking    context.CancelFunc
	endHandlers   context.CancelCauseFunc
	endStatements context.CancelFunc
	stopping      bool

	plan  plan
	clock clock
	claims
	records

	running int             // handlers that have not returned
	held    map[int64]*task // by holder: the tasks whose leases are renewed
}

// Run handles the queue's timers until ctx ends or the store is closed.
func Run(ctx context.Context, c Config) error {
	watch, err := c.Store.Watch(c.Queue, c.Logger)
	if err != nil {
		return err
	}
	defer watch.Stop()

	r := &run{
		Config: c, backend: c.Store.Backend(), plan: newPlan(),
		results: make(chan func(), min(c.Workers, maxClaim)), held: map[int64]*task{},
	}
	r.faults.log = c.Logger.With("queue", c.Queue)
	r.looking, r.endLooking = context.WithCancel(c.Store.Open())
	r.handlers, r.endHandlers = context.WithCancelCause(context.WithoutCancel(ctx))
	r.statements, r.endStatements = context.WithCancel(c.Store.Usable())
	r.claimTimer = c.Engine.NewTimer(0)
	defer r.claimTimer.Stop()
	r.recordTimer = time.NewTimer(0)
	defer r.recordTimer.Stop()

	r.spawn(r.sweep)
	r.loop(ctx, watch)

	r.endHandlers(errStopped)
	r.endStatements()
	for r.spawned > 0 {
		(<-r.results)()
	}
	if n := r.unrecorded(); n > 0 {
		r.faults.log.Warn("durable: outcomes could not be recorded, so their timers will run again", "timers", n)
	}
	if c.Store.Open().Err() != nil {
		return store.ErrClosed
	}
	return nil
}

// loop returns once it has stopped, every handler has returned, and their
// outcomes are recorded or given up.
func (r *run) loop(ctx context.Context, watch *store.Watch) {
	leaseCheck := time.NewTicker(r.Lease / leaseChecks)
	defer leaseCheck.Stop()
	ended, closing, closed := ctx.Done(), r.Store.Open().Done(), r.Store.Usable().Done()
	var graceOver, giveUp <-chan time.Time

	for {
		if ctx.Err() == nil && !r.stopping {
			r.planClaim()
		}
		r.planRecording()
		if r.stopping && r.running == 0 && !r.claiming {
			if r.unrecorded() == 0 || closed == nil {
				return
			}
			if giveUp == nil {
				giveUp = time.After(r.Lease)
			}
		}

		select {
		case result := <-r.results:
			result()
			for range len(r.results) {
				(<-r.results)()
			}
		case <-watch.C:
			r.plan.hint(store.Position{Wake: watch.Take()})
		case <-r.claimTimer.C:
		case <-r.recordTimer.C:
		case <-leaseCheck.C:
			r.checkLeases()
		case <-ended:
			ended, graceOver = nil, time.After(r.Grace)
			r.stop()
		case <-graceOver:
			r.endHandlers(errStopped)
		case <-closing:
			closing = nil
			r.stop()
			r.endHandlers(store.ErrClosed)
		case <-closed:
			closed = nil
		case <-giveUp:
			return
		}
	}
}

func (r *run) stop() {
	r.stopping = true
	r.endLooking()
}

// spawn calls work on a new goroutine, and then the function that it returns,
// if any, on the loop.
func (r *run) spawn(work func() (then func())) {
	r.spawned++
	go func() { r.finish(work()) }()
}

// finish hands the loop the last result of a goroutine that counts in spawned.
func (r *run) finish(then func()) {
	r.results <- func() {
		r.spawned--
		if then != nil {
			then()
		}
	}
}
