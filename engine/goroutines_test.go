package engine_test

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"testing"
)

// fewGoroutines is "near GOMAXPROCS", with room for a loaded machine, where a
// worker that lost its CPU looks blocked.
func fewGoroutines() int { return 8*runtime.GOMAXPROCS(0) + 48 }

// liveGoroutines counts with the world stopped, as a profile does when it is
// given room. [runtime.NumGoroutine] is no ground for failing a test: while the
// collector frees the stacks of finished goroutines, it counts them as alive.
func liveGoroutines() int {
	n, _ := runtime.GoroutineProfile(make([]runtime.StackRecord, 1))
	return n
}

// goroutinesStarted counts all that the process has ever started.
func goroutinesStarted() uint64 {
	sample := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestLiveGoroutinesLeavesOutFinishedOnes(t *testing.T) {
	const crowd = 2000
	before := liveGoroutines()
	for range 5 {
		wait, open := gate(t)
		var wg sync.WaitGroup
		for range crowd {
			wg.Go(func() { <-wait })
		}
		equal(t, "the crowd is counted", liveGoroutines() > crowd, true)
		open()
		awaitGroup(t, &wg, "the crowd")
		eventually(t, "the crowd to leave", func() bool { return liveGoroutines()-before <= fewGoroutines() })

		collected := make(chan struct{})
		go func() { runtime.GC(); close(collected) }()
		for !ready(collected) {
			if extra := liveGoroutines() - before; extra > fewGoroutines() {
				t.Fatalf("%d more goroutines during a collection", extra)
			}
			runtime.Gosched()
		}
	}
}
