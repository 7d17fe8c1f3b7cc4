package doctor

import (
	"context"
	"errors"
	"time"

	"github.com/punctual/punctual/bench/internal/record"
	"github.com/punctual/punctual/engine"
)

// The options that are tried, and advised if they pay.
const (
	trialSpin  = 200 * time.Microsecond
	trialSlack = 2 * time.Millisecond
)

// rates is the timers per second that are tried, in ascending order.
var rates = []int{1_000, 10_000, 100_000}

// Findings is what Examine found.
type Findings struct {
	Machine     record.Machine
	Quota       float64 // cores that a cgroup allows; 0: no quota
	ClockSource string  // empty if the system does not tell
	ClockRead   time.Duration
	Timerfd     bool // the engine got its precise wake-up
	Pinning     bool // the engine could pin a worker

	// One sleep at a time in an idle process.
	System, Time, Engine, WithSpin Trial

	Streams []Stream // one for each of rates
}

// Stream is callbacks that fire at a steady rate.
type Stream struct {
	Rate                    int // per second
	Time, Engine, WithSlack Trial
}

// Examine takes about six seconds. It fails only if ctx ends, or if an engine
// cannot be started.
func Examine(ctx context.Context) (Findings, error) {
	f := Findings{Machine: record.ThisMachine(), Quota: cpuQuota(), ClockSource: clockSource(), ClockRead: clockRead()}
	// These come first: an engine's wake-ups would make the runtime's precise too.
	f.System = trySleep(ctx, systemSleep)
	f.Time = trySleep(ctx, time.Sleep)
	for _, rate := range rates {
		f.Streams = append(f.Streams, Stream{Rate: rate, Time: tryRate(ctx, rate, time.AfterFunc)})
	}
	err := errors.Join(
		withEngine(engine.Options{}, func(e *engine.Engine) {
			f.Engine = trySleep(ctx, e.Sleep)
			for i, rate := range rates {
				f.Streams[i].Engine = tryRate(ctx, rate, e.AfterFunc)
			}
			f.Timerfd = !e.Stats().Coarse
		}),
		withEngine(engine.Options{Slack: trialSlack}, func(e *engine.Engine) {
			for i, rate := range rates {
				f.Streams[i].WithSlack = tryRate(ctx, rate, e.AfterFunc)
			}
		}),
		withEngine(engine.Options{Spin: trialSpin}, func(e *engine.Engine) { f.WithSpin = trySleep(ctx, e.Sleep) }),
		withEngine(engine.Options{Pin: true, Workers: 1}, func(e *engine.Engine) {
			ran := make(chan struct{})
			e.AfterFunc(0, func() { close(ran) })
			<-ran // a worker that runs callbacks has pinned itself, or failed to
			f.Pinning = e.Stats().Pinned > 0
		}),
	)
	return f, errors.Join(err, ctx.Err())
}

// withEngine calls use with a new engine, and returns when that has shut down.
func withEngine(o engine.Options, use func(*engine.Engine)) error {
	e, err := engine.New(o)
	if err != nil {
		return err
	}
	use(e)
	return e.Shutdown(context.Background())
}
