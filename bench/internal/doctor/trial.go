package doctor

import (
	"context"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/punctual/punctual/bench/internal/ledger"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/record"
)

// These trade steady figures for a quick answer.
const (
	sleeps = 300                    // for each way of sleeping: enough for a p99
	window = 300 * time.Millisecond // for each way of firing, at each rate
)

// Trial is how one way of waiting did.
type Trial struct {
	Lateness record.Histogram
	CPU      float64 // percent of one core, for the whole process
}

// cpuDuring returns the percentage of one core that the process uses while f runs.
func cpuDuring(f func()) float64 {
	cpu, start := meter.CPU(), meter.Now()
	f()
	return 100 * float64(meter.CPU()-cpu) / float64(max(meter.Now()-start, 1))
}

// trySleep makes one sleep at a time. The delays are random, so that they favour
// no sleeper's rounding.
func trySleep(ctx context.Context, sleep func(time.Duration)) Trial {
	late := meter.NewRecorder()
	cpu := cpuDuring(func() {
		for i := 0; i < sleeps && ctx.Err() == nil; i++ {
			d := time.Millisecond + rand.N(time.Millisecond)
			deadline := meter.Now() + d
			sleep(d)
			late.Record(meter.Now() - deadline)
		}
	})
	return Trial{late.Histogram(), cpu}
}

// tryRate fires rate callbacks a second, at random instants. They are armed
// beforehand, so that no generator's wake-ups or CPU are in the figures.
func tryRate[T any](ctx context.Context, rate int, afterFunc func(time.Duration, func()) T) Trial {
	if ctx.Err() != nil {
		return Trial{}
	}
	slots := make(ledger.Slots, int(float64(rate)*window.Seconds()))
	lead := 20*time.Millisecond + time.Duration(len(slots))*2*time.Microsecond
	start := meter.Now() + lead
	for i := range slots {
		s := &slots[i]
		s.Due = start + rand.N(window)
		fire := s.Fire
		afterFunc(s.Due-meter.Now(), fire)
	}
	runtime.GC() // so that collecting after the arming is not in the window
	time.Sleep(start - meter.Now())
	cpu := cpuDuring(func() { time.Sleep(start + window - meter.Now()) })
	slots.Wait()
	_, lateness, _ := slots.Audit()
	return Trial{lateness, cpu}
}

// clockRead returns the cost of reading the monotonic clock, at best.
func clockRead() time.Duration {
	const rounds, reads = 20, 1000
	best := time.Hour
	for range rounds {
		start := meter.Now()
		for range reads {
			meter.Now()
		}
		best = min(best, (meter.Now()-start)/reads)
	}
	return best
}
