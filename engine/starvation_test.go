package engine_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/punctual/punctual/engine"
)

func TestEndlessRearmingStarvesNobody(t *testing.T) {
	eachPool(t, func(t *testing.T, o engine.Options) {
		e := start(t, o)
		var loops [8]engine.Timer
		for i := range loops {
			tm := &loops[i]
			// A deadline in the past must not jump the queue either.
			e.InitTimer(tm, []func(){func() { tm.Reset(0) }, func() { tm.ResetAt(time.Time{}) }}[i%2])
			tm.Reset(0)
		}
		for range 3 {
			fired := make(chan struct{})
			e.AfterFunc(time.Millisecond, func() { close(fired) })
			await(t, fired, "another callback")
			await(t, e.After(time.Millisecond), "a channel")
		}
	})
}

// So many timers that are due at once fill every batch, for ever. A timer with a
// longer delay waits in the wheel, which must get its turn all the same.
func TestCrowdThatRearmsForNowLeavesTheWheelItsTurn(t *testing.T) {
	defer oneProcessor()()
	e := start(t, engine.Options{})
	var runs atomic.Int64
	crowd := make([]engine.Timer, scaled(600_000, 20_000))
	for i := range crowd {
		tm := &crowd[i]
		// Each run brings in one more timer. If this goroutine armed them all, it would
		// wait behind the whole crowd for each, as the invariants tag yields under the lock.
		e.InitTimer(tm, func() {
			if next := runs.Add(1); next < int64(len(crowd)) {
				crowd[next].Reset(0)
			}
			tm.Reset(0)
		})
	}
	crowd[0].Reset(0)
	eventually(t, "the crowd to gather", func() bool { return runs.Load() >= int64(len(crowd)) })
	const timeout = 10 * time.Millisecond
	fired, slept := make(chan struct{}), make(chan struct{})
	e.AfterFunc(timeout, func() { close(fired) })
	go func() { e.Sleep(timeout); close(slept) }()
	ctx, cancel := e.WithTimeout(t.Context(), timeout)
	defer cancel()
	await(t, e.NewTimer(timeout).C, "a channel")
	await(t, fired, "a callback")
	await(t, slept, "a sleep")
	await(t, ctx.Done(), "a context")
	before := runs.Load()
	eventually(t, "the crowd to go on", func() bool { return runs.Load() > before })
}
