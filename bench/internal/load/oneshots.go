package load

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"github.com/punctual/punctual/bench/internal/ledger"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/quantity"
)

const (
	// mostOverdue bounds memory under overload: an overdue timer of package
	// time is a goroutine.
	mostOverdue = 500_000
)

// oneShots runs a load of any kind but KindEvery.
func (r *run) oneShots(ctx context.Context, progress func(Progress)) result {
	producers := make([]*producer, r.spec.Producers)
	for id := range producers {
		producers[id] = newProducer(r, id)
	}
	if r.spec.Pending > 0 {
		r.standBy(ctx)
	}
	stopClock := startCPUClock()
	r.start = meter.Now()
	defer r.watch(progress, func() int64 { return r.book.Account().Fired })()
	var producing sync.WaitGroup
	for _, p := range producers {
		producing.Go(func() { p.produce(ctx) })
	}
	producing.Wait()
	ledger.Wait(r.spec.patience(), r.book.Open)
	cpu := stopClock()
	time.Sleep(ledger.Linger)

	res := result{account: r.book.Account(), lateness: r.book.Lateness(), cpu: cpu}
	res.account.Early += r.farFired.Load()
	r.review(&res, producers, ctx.Err() != nil)
	return res
}

// standBy arms the far timers, due well after the run can have ended.
func (r *run) standBy(ctx context.Context) {
	random := rand.New(rand.NewPCG(r.spec.Seed, maxProducers))
	for i := 0; i < r.spec.Pending && ctx.Err() == nil; i++ {
		r.armFar(i, r.spec.Duration+24*time.Hour+time.Duration(random.Int64N(int64(time.Hour))))
	}
	runtime.GC() // so that the run does not start in the middle of set-up's collection
}

// overloaded reports whether too many timers are overdue, or ever were.
func (r *run) overloaded() bool {
	if float64(r.book.Open()) > 1.1*r.spec.inFlight()+mostOverdue {
		r.swamped.Store(true)
	}
	return r.swamped.Load()
}

// review gives res the rate that the producers achieved, and a warning for each
// way in which they departed from the plan.
func (r *run) review(res *result, producers []*producer, interrupted bool) {
	s := r.spec
	var armed, missed, cutOff int64
	var lastArmed time.Duration
	for _, p := range producers {
		armed += p.armed
		missed += p.missed
		cutOff += p.cutOff
		lastArmed = max(lastArmed, p.lastArmed)
	}
	window := max(lastArmed, tick)
	if armed == s.total() {
		// The last timers wait for their tick, which is no shortfall.
		window = max(s.Duration, lastArmed-2*tick)
	}
	res.achieved = float64(armed) / window.Seconds()
	res.overloaded = armed < s.total() && !interrupted

	// One timer is the step in which a short run's rate is known.
	if float64(armed+1)/window.Seconds() < shortfall*float64(s.total())/s.Duration.Seconds() {
		res.warn("the offered rate was not reached: %s of %s", quantity.Rate(res.achieved), quantity.Rate(s.Rate))
	}
	if r.swamped.Load() {
		res.warn("arming ended early, because more than %s timers were overdue", quantity.Count(mostOverdue))
	}
	if lag := r.lag.Histogram().Percentile(99); s.Cancel < 100 && lag > int64(s.MinDelay) {
		res.warn("the generator's lag (p99 %s) exceeds the shortest delay, so some lateness is the generator's own", quantity.Nanos(float64(lag)))
	}
	if missed > 0 {
		res.warn("%s timers fired before the generator could reset or cancel them", quantity.Count(missed))
	}
	switch {
	case cutOff > 0 && interrupted:
		res.warn("%s timers were pending at the interruption; they were stopped and count as cancelled", quantity.Count(cutOff))
	case cutOff > 0:
		res.warn("%s timers were due more than %v after the end; they were stopped and count as cancelled", quantity.Count(cutOff), longestDrain)
	}
}
