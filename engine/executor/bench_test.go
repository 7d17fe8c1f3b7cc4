package executor_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/punctual/punctual/engine/executor"
	kit "github.com/punctual/punctual/engine/internal/testkit"
)

func BenchmarkScheduleCancel(b *testing.B) {
	x := start(b, executor.Options{})
	task := func(context.Context) (int, error) { return 0, nil }
	schedule := func() *executor.Future[int] {
		return kit.Must(executor.Schedule(x, 10*time.Minute+rand.N(time.Hour), task))
	}
	for range 1_000_000 {
		schedule()
	}
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		var ring [4096]*executor.Future[int]
		for i := 0; pb.Next(); i = (i + 1) % len(ring) {
			if ring[i] != nil {
				ring[i].Cancel()
			}
			ring[i] = schedule()
		}
	})
	b.StopTimer()
}

// Every run is overdue, so this is the cost of a run with no waiting.
func BenchmarkRun(b *testing.B) {
	x := start(b, executor.Options{})
	const plans = 1000
	futures := make([]*executor.Future[int], plans)
	b.ReportAllocs()
	for i := range futures {
		futures[i] = kit.Must(executor.Repeat(x, executor.Plan{Period: 1, Runs: b.N/plans + 1}, nothing))
	}
	for _, f := range futures {
		kit.Must(f.Wait(b.Context()))
	}
}

// The memory of retries that have failed once and wait: heap and stacks, without
// what the task itself refers to. Run it with -benchtime 1x.
func BenchmarkWaitingRetries(b *testing.B) {
	const retries = 1_000_000
	b.Run("executor", func(b *testing.B) {
		measureWaiting(b, retries, func() func() {
			x := kit.Must(executor.New(executor.Options{}))
			startWaitingRetries(x, retries, executor.WithContext(b.Context()))
			return func() { x.ShutdownNow() }
		})
	})
	// A million of these would take about 3 GB.
	const sleepers = 200_000
	b.Run("goroutines", func(b *testing.B) {
		measureWaiting(b, sleepers, func() func() {
			ctx, cancel := context.WithCancel(b.Context())
			var failed, ended sync.WaitGroup
			failed.Add(sleepers)
			task := func(context.Context) error { failed.Done(); return errTask }
			for range sleepers {
				ended.Go(func() { retryBySleeping(ctx, task) })
			}
			failed.Wait()
			return func() { cancel(); ended.Wait() }
		})
	})
}

func retryBySleeping(ctx context.Context, task func(context.Context) error) {
	for task(ctx) != nil {
		select {
		case <-time.After(time.Hour):
		case <-ctx.Done():
			return
		}
	}
}

// measureWaiting reports what each of the n retries that begin starts holds.
func measureWaiting(b *testing.B, n int, begin func() (end func())) {
	held := func() (bytes, goroutines float64) {
		time.Sleep(200 * time.Millisecond) // lets idle workers leave
		heap := kit.LiveHeap()
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return float64(heap) + float64(m.StackInuse), float64(runtime.NumGoroutine())
	}
	bytes0, goroutines0 := held()
	for b.Loop() {
		end := begin()
		bytes, goroutines := held()
		b.ReportMetric((bytes-bytes0)/float64(n), "B/retry")
		b.ReportMetric(goroutines-goroutines0, "goroutines")
		end()
	}
	b.ReportMetric(float64(n), "retries")
	b.ReportMetric(0, "ns/op")
}
