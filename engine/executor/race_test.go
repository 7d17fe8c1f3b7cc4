package executor_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/punctual/punctual/engine/executor"
	kit "github.com/punctual/punctual/engine/internal/testkit"
)

// tracked is a task, with all that was seen to happen to it.
type tracked struct {
	wait                        func(context.Context) error
	cancel                      func() bool
	series                      bool
	inside                      atomic.Bool
	runs, cancelled, handedBack atomic.Int32
}

func track[T any](k *tracked, f *executor.Future[T], err error) bool {
	if err == nil {
		k.cancel = f.Cancel
		k.wait = func(ctx context.Context) error { _, err := f.Wait(ctx); return err }
	}
	return err == nil
}

func (k *tracked) submit(t *testing.T, x *executor.Executor, d time.Duration) bool {
	run := func(context.Context) error {
		if k.inside.Swap(true) {
			t.Error("runs overlap")
		}
		k.runs.Add(1)
		runtime.Gosched()
		k.inside.Store(false)
		return nil
	}
	if k.series {
		f, err := executor.Repeat(x, executor.Plan{Period: d + 1, Runs: 3}, run, executor.WithTag(k))
		return track(k, f, err)
	}
	f, err := executor.Do(x, d, run, executor.WithTag(k))
	return track(k, f, err)
}

// accounted reports whether what was seen agrees with the future's error.
func (k *tracked) accounted(err error) bool {
	runs, cancelled, handedBack := k.runs.Load(), k.cancelled.Load(), k.handedBack.Load()
	all := int32(1)
	if k.series {
		all = 3
	}
	switch {
	case runs > all || cancelled+handedBack > 1:
		return false
	case err == nil:
		return runs == all && cancelled+handedBack == 0
	case errors.Is(err, executor.ErrCanceled):
		return handedBack == 0 && (cancelled == 1 || k.series && runs < all)
	default:
		return errors.Is(err, executor.ErrShutdown) && cancelled == 0 && runs < all && (handedBack == 1 || runs > 0)
	}
}

func TestEveryTaskIsAccountedFor(t *testing.T) {
	const clients, each = 3, 300
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for seed := range 36 {
		x := kit.Must(executor.New(executor.Options{Workers: seed % 3, MaxPending: seed / 3 % 2 * 40}))
		var tasks [clients * each]tracked
		var wg, cancels sync.WaitGroup
		for client := range clients {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(uint64(seed), uint64(client)))
				for i := range each {
					k := &tasks[client*each+i]
					k.series = i%4 == 0
					if k.submit(t, x, time.Duration(random.IntN(50_000))) && random.IntN(3) == 0 {
						for range 2 {
							cancels.Go(func() {
								if k.cancel() {
									k.cancelled.Add(1)
								}
								if _ = k.wait(t.Context()); k.inside.Load() {
									t.Error("Wait returned during a run")
								}
							})
						}
					}
					runtime.Gosched()
					if i == each*3/4 && (client == 0 || client == 1 && seed/6%3 == 2) {
						if client == 0 && seed/6%3 > 0 {
							for _, u := range x.ShutdownNow() {
								u.Tag.(*tracked).handedBack.Add(1)
							}
						}
						kit.Equal(t, "Shutdown", x.Shutdown(t.Context()), nil)
					}
				}
			})
		}
		wg.Wait()
		cancels.Wait()
		over, cancel := context.WithCancel(t.Context())
		cancel() // every future must be settled already
		var stopped uint64
		for i := range tasks {
			k := &tasks[i]
			if k.wait == nil {
				kit.Equal(t, "runs of a refused task", k.runs.Load(), 0)
			} else if err := k.wait(over); !k.accounted(err) {
				t.Fatalf("seed %d: a task ended with %v: %+v", seed, err, k)
			} else if err != nil {
				stopped++
			}
		}
		s := x.Stats()
		kit.Equal(t, "Stats", s, executor.Stats{Completed: s.Completed, Canceled: stopped, Rejected: s.Rejected, Missed: s.Missed})
	}
}

func TestCancelledTaskIsReleasedAtOnce(t *testing.T) {
	bubble(t, executor.Options{Workers: 1}, func(t *testing.T, x *executor.Executor) {
		kit.Must(executor.Do(x, 0, lasting(time.Minute)))
		for _, first := range (times{1, time.Hour}) { // waiting for the worker, and for its time
			p, freed := kit.Watched()
			task := func(context.Context) error { p[0]++; return nil }
			next := func(after time.Time) time.Time { return after.Add(first + time.Duration(p[0])) }
			once := kit.Must(executor.Do(x, first, task, executor.WithTag(p)))
			series := kit.Must(executor.Repeat(x, executor.Plan{Next: next}, task))
			kit.Sleep(10)
			once.Cancel()
			kit.Equal(t, "freed while in use", freed(), false)
			series.Cancel()
			kit.Equal(t, "freed", freed(), true)
			runtime.KeepAlive([]any{once, series})
		}
	})
}

func TestMemoryReturnsAfterCancelling(t *testing.T) {
	x := start(t, executor.Options{})
	before := kit.LiveHeap()
	futures := make([]*executor.Future[struct{}], 50_000)
	for i := range futures {
		futures[i] = kit.Must(executor.Do(x, time.Hour, nothing, executor.WithTag(new(kit.Payload))))
	}
	for _, f := range futures {
		f.Cancel()
	}
	one := futures[0] // must not keep its former neighbours
	if kept := kit.LiveHeap() - before; kept > 2<<20 {
		t.Errorf("%d bytes are kept", kept)
	}
	runtime.KeepAlive(one)
}

func TestAllocations(t *testing.T) {
	x := start(t, executor.Options{})
	task := func(context.Context) (int, error) { return 0, nil }
	kit.Equal(t, "Schedule and Cancel", testing.AllocsPerRun(1000, func() {
		kit.Must(executor.Schedule(x, time.Hour, task)).Cancel()
	}), 1)
	kit.Equal(t, "Do with a tag, and Cancel", testing.AllocsPerRun(1000, func() {
		kit.Must(executor.Do(x, time.Hour, nothing, executor.WithTag("tag"))).Cancel()
	}), 2)
}
