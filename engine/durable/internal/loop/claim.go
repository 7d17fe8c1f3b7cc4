package loop

import (
	"context"
	"slices"
	"time"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/durable/internal/nodeclock"
	"github.com/punctual/punctual/engine/durable/internal/store"
)

const (
	// maxClaim is the most rows in one claim. A larger one shares its commit
	// among more timers, but the first of them waits for the last.
	maxClaim = 1000

	// gather is how long a claim in a backlog waits for more workers to become
	// free. Quick handlers would otherwise cost a commit for every few timers.
	gather = 500 * time.Microsecond
)

// claims is the state of claiming. One claim runs at a time.
type claims struct {
	claiming    bool
	claimTimer  *engine.Timer
	claimTries  attempts
	claimAfter  time.Time // no claim before this, after one has failed
	gatherUntil time.Time // no claim before this, unless gatherFor workers are free
	gatherFor   int
}

// planClaim starts a claim, or sets the timer for the next.
func (r *run) planClaim() {
	free := min(r.Workers-r.running, maxClaim)
	// Each outcome that is not yet recorded takes memory, and is a repeat after a crash.
	if r.claiming || free == 0 || r.unrecorded()-maxRecord > r.Workers {
		return
	}
	now := nodeclock.Now()
	wait := max(r.clock.until(r.plan.claimAt(), now), r.claimAfter.Sub(now))
	if free < r.gatherFor {
		wait = max(wait, r.gatherUntil.Sub(now))
	}
	if wait > 0 {
		r.claimTimer.Reset(wait)
		return
	}
	r.claimTimer.Stop()
	r.claiming = true
	c := store.Claim{Queue: r.Queue, From: r.plan.begin(), Limit: free, Lease: r.Lease}
	timeout := r.claimTries.timeout()
	r.spawn(func() func() { return r.claim(c, timeout) })
}

// claim runs off the loop.
func (r *run) claim(c store.Claim, timeout time.Duration) (then func()) {
	// Cutting short a claim that was sent can cost its timers an attempt, so the
	// end of Run's context leaves it the same grace as a handler.
	ctx, cancel := context.WithTimeout(r.statements, timeout)
	defer cancel()
	defer context.AfterFunc(r.handlers, cancel)()
	wanted, unwant := context.WithCancel(ctx)
	defer unwant()
	defer context.AfterFunc(r.looking, unwant)()

	sent := nodeclock.Now()
	got, err := r.backend.Claim(ctx, wanted, c)
	received := nodeclock.Now()
	if err != nil {
		r.faults.report(r.looking, "claim timers", err)
		return func() {
			r.claiming = false
			r.plan.failed(c.From)
			r.claimAfter = received.Add(r.claimTries.failed(err))
		}
	}

	slices.SortFunc(got.Attempts, func(a, b store.Attempt) int { return positionOf(&a).Compare(positionOf(&b)) })
	tasks := make([]*task, len(got.Attempts))
	for i, a := range got.Attempts {
		tasks[i] = &task{Attempt: a, lease: newLease(sent, got.Now)}
	}
	tasks = r.refresh(ctx, tasks, sent)

	return func() {
		r.claiming = false
		r.claimTries.succeeded(received.Sub(sent))
		r.clock.observe(sent, received, got.Now)
		switch {
		case got.Missed:
			r.plan.failed(c.From)
		case len(got.Attempts) < c.Limit:
			r.plan.drained(got.Now, got.Next)
		default:
			r.plan.filled(positionOf(&got.Attempts[c.Limit-1]))
			r.gatherUntil, r.gatherFor = nodeclock.Now().Add(gather), min(r.Workers, maxClaim)
		}
		for _, t := range tasks {
			r.start(t)
		}
	}
}

// refresh renews the leases of a claim that took long, as one does that waits
// for SQLite's lock, and returns the tasks that still have their rows. All that
// is known of such a lease is that it began after sent, so it might be over.
func (r *run) refresh(ctx context.Context, tasks []*task, sent time.Time) []*task {
	for len(tasks) > 0 && nodeclock.Now().Sub(sent) > r.Lease/2 {
		sent = nodeclock.Now()
		got, err := r.backend.Renew(ctx, r.Queue, holdsOf(tasks), r.Lease)
		if err != nil {
			r.faults.report(r.handlers, "renew leases", err)
			return nil
		}
		tasks = slices.DeleteFunc(tasks, func(t *task) bool { return got.Standings[t.Holder] != store.Extended })
		for _, t := range tasks {
			t.lease = newLease(sent, got.Now)
		}
	}
	return tasks
}

func positionOf(a *store.Attempt) store.Position { return store.Position{Wake: a.Wake, Key: a.Key} }
