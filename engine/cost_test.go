package engine_test

import (
	"context"
	"testing"
	"time"
	"unsafe"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/internal/invariant"
)

func TestTimerIs32Bytes(t *testing.T) {
	if size := unsafe.Sizeof(engine.Timer{}); size > 32 {
		t.Errorf("a Timer is %d bytes, and so in the next size class", size)
	}
}

func TestHotPathAllocations(t *testing.T) {
	own, err := engine.New(engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer own.Close() //nolint:errcheck // only the default engine's Close fails
	for _, e := range []*engine.Engine{own, engine.Default()} {
		nothing := func() {}
		var embedded engine.Timer
		timer, channel := e.AfterFunc(time.Hour, nothing), e.NewTimer(time.Hour)
		ticker, heartbeat := e.NewTicker(time.Hour), e.Every(time.Hour, nothing)
		for _, c := range []struct {
			name string
			want float64
			f    func()
		}{
			{"AfterFunc", 1, func() { e.AfterFunc(time.Hour, nothing).Stop() }},
			{"InitTimer", 0, func() { e.InitTimer(&embedded, nothing); embedded.Reset(time.Hour); embedded.Stop() }},
			{"Reset", 0, func() { timer.Reset(2 * time.Hour); timer.Reset(time.Hour) }},
			{"ResetAt", 0, func() { timer.ResetAt(time.Now().Add(time.Hour)) }},
			{"Stop", 0, func() { timer.Stop(); timer.Reset(time.Hour) }},
			{"channel", 0, func() { channel.Reset(time.Hour); channel.Reset(0); <-channel.C }},
			{"tickers", 0, func() { ticker.Reset(time.Hour); heartbeat.Reset(time.Hour) }},
			{"WithTimeout", 5, func() { _, cancel := e.WithTimeout(context.Background(), time.Hour); cancel() }},
			{"WithTimeout under a parent", 5, func() { _, cancel := e.WithTimeout(t.Context(), time.Hour); cancel() }},
		} {
			if got := testing.AllocsPerRun(1000, c.f); got > c.want {
				t.Errorf("%s allocates %v times, want %v", c.name, got, c.want)
			}
		}
		timer.Stop()
		ticker.Stop()
		heartbeat.Stop()
	}
}

// The engine's wake-up may be the only thing that a Reset allocates for.
func TestResetAllocatesOnlyToBringTheWakeUpForward(t *testing.T) {
	isolated(t, func() {
		e := start(t, engine.Options{Shards: 1})
		tm, at := e.AfterFunc(year, idle), time.Now().Add(year)
		sooner := func(by time.Duration) float64 {
			return testing.AllocsPerRun(200, func() { at = at.Add(-by); tm.ResetAt(at) })
		}
		equal(t, "allocations to bring it forward by a microsecond", sooner(time.Microsecond), 0)
		runtimeTimer := testing.AllocsPerRun(200, func() { time.AfterFunc(year, idle).Stop() })
		if got := sooner(time.Minute); got > runtimeTimer {
			t.Errorf("%v allocations to bring it forward by a minute; a timer of the runtime takes %v", got, runtimeTimer)
		}
		e.AfterFunc(time.Hour, idle)
		equal(t, "allocations behind an earlier timer", sooner(time.Minute), 0)
	})
}

func TestTicksAndHeartbeatsAllocateNothingEach(t *testing.T) {
	if invariant.On {
		t.Skip("the tag's yields block callbacks on the lock, and each of those starts a worker")
	}
	bubble(t, func(t *testing.T) {
		e := start(t, engine.Options{Shards: 1})
		const n = 1000
		for range n {
			defer e.NewTicker(time.Second).Stop()
			defer e.Every(time.Second, idle).Stop()
		}
		// A round has its own small cost, which all its timers share.
		if got := testing.AllocsPerRun(20, func() { pass(time.Second) }); got > n/4 {
			t.Errorf("%v allocations for %d ticks and as many runs", got, n)
		}
	})
}
