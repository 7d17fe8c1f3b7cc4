package executor_test

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/executor"
	kit "github.com/punctual/punctual/engine/internal/testkit"
)

func TestCancelledTasksDoNotPileUpBehindAStuckWorker(t *testing.T) {
	for name, o := range map[string]executor.Options{
		"one worker":    {Workers: 1, MaxPending: 8},
		"two workers":   {Workers: 2, MaxPending: 8},
		"no limit":      {Workers: 1},
		"shared engine": {MaxPending: 8},
	} {
		kit.Bubble(t, func(t *testing.T) {
			if o.Workers == 0 {
				o.Engine = kit.Engine(t, engine.Options{Workers: 1})
			}
			x := start(t, o)
			for range max(o.Workers, 1) {
				kit.Must(executor.Do(x, 0, lasting(hour)))
			}
			kit.Sleep(0)
			early, before := kit.Must(executor.Do(x, 0, nothing)), kit.LiveHeap()
			for range 20_000 {
				f := kit.Must(executor.Do(x, 0, nothing))
				kit.Sleep(0) // its timer fires
				f.Cancel()
			}
			if kept := kit.LiveHeap() - before; kept > 256<<10 {
				t.Errorf("%s: %d bytes are kept", name, kept)
			}
			due, later := kit.Must(executor.Do(x, 0, nothing)), kit.Must(executor.Do(x, 2*hour, nothing))
			ends(t, early, none, nil, hour)
			ends(t, due, none, nil, hour)
			ends(t, later, none, nil, 2*hour)
		})
	}
}

// Slow tasks make the only worker stick again and again, while most of the others
// are cancelled at about their time.
func TestOneWorkerKeepsOrderAmongCancelledTasks(t *testing.T) {
	type job struct {
		number int
		due    time.Duration
	}
	for seed := range uint64(20) {
		bubble(t, executor.Options{Workers: 1}, func(t *testing.T, x *executor.Executor) {
			random := rand.New(rand.NewPCG(seed, 0))
			var got, want []job
			for number := range 1500 {
				delay, took := time.Duration(0), time.Duration(0)
				keep := random.IntN(20) == 0
				if keep {
					delay, took = time.Duration(random.IntN(30)*10), time.Duration(random.IntN(10)/9*200)
				}
				j := job{number, elapsed() + delay}
				f := kit.Must(executor.Do(x, delay, func(context.Context) error {
					kit.Equal(t, "early", elapsed() < j.due, false)
					got = append(got, j)
					time.Sleep(took)
					return nil
				}))
				kit.Sleep(time.Duration(random.IntN(2)))
				if keep || !f.Cancel() {
					want = append(want, j)
				}
			}
			kit.Equal(t, "Shutdown", x.Shutdown(t.Context()), nil)
			slices.SortStableFunc(want, func(a, b job) int { return cmp.Compare(a.due, b.due) })
			kit.Equal(t, "order", got, want)
		})
	}
}

// The first to reach the worker is not the first that is due.
func TestOneWorkerRunsAHeldTaskBeforeALaterOneThatWasQueued(t *testing.T) {
	bubble(t, executor.Options{Workers: 1}, func(t *testing.T, x *executor.Executor) {
		kit.Must(executor.Do(x, 0, lasting(100)))
		queued, last := kit.Must(executor.Do(x, 50, lasting(1))), kit.Must(executor.Do(x, 60, nothing))
		for range 100 {
			f := kit.Must(executor.Do(x, 0, nothing))
			kit.Sleep(0)
			f.Cancel()
		}
		held := kit.Must(executor.Do(x, 10, lasting(1)))
		kit.Sleep(70)
		last.Cancel()
		ends(t, held, none, nil, 101)
		ends(t, queued, none, nil, 102)
	})
}

// The workers stick until the engine's queue is full of cancelled tasks, and then
// come free while the clients go on.
func TestNoTaskIsLostAsWorkersComeFree(t *testing.T) {
	for round := range 20 {
		workers := 1 + round%2
		x, free := start(t, executor.Options{Workers: workers}), make(chan struct{})
		for range workers {
			kit.Must(executor.Do(x, 0, func(context.Context) error { <-free; return nil }))
		}
		var ran, kept atomic.Int32
		var clients sync.WaitGroup
		for client := range 3 {
			clients.Go(func() {
				for wave := range 6 {
					futures := make([]*executor.Future[struct{}], 40)
					for i := range futures {
						futures[i] = kit.Must(executor.Do(x, 0, func(context.Context) error { ran.Add(1); return nil }))
					}
					time.Sleep(time.Millisecond) // their timers fire
					if client == 0 && wave == 3 {
						close(free)
					}
					for i, f := range futures {
						if runtime.Gosched(); i%8 == 0 || !f.Cancel() {
							kept.Add(1)
						}
					}
				}
			})
		}
		clients.Wait()
		kit.Equal(t, "Shutdown", x.Shutdown(t.Context()), nil)
		kit.Equal(t, "completed", x.Stats().Completed, uint64(workers)+uint64(kept.Load()))
		if ran.Load() < kept.Load() {
			t.Errorf("%d tasks ran, want at least %d", ran.Load(), kept.Load())
		}
	}
}
