package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/punctual/punctual/bench/internal/quantity"
)

const (
	// slowClock is a cost that only a read through a system call reaches.
	slowClock = 200 * time.Nanosecond
	// noisyTail is a p99 that an idle machine's kernel stays well below.
	noisyTail = time.Millisecond
	// worthwhile is the ratio of medians for which a change is advised.
	worthwhile = 2
	// notable is the ratio of CPU below which a difference may be the noise of
	// such short trials.
	notable = 1.2
	// coresToSpare is the fewest cores on which one may be given to spinning.
	coresToSpare = 4
)

func (t Trial) median() float64 { return float64(max(1, t.Lateness.Percentile(50))) }
func (t Trial) tail() float64   { return float64(t.Lateness.Percentile(99)) }

// cpuRatio is the CPU of t as a multiple of other's. A coarse CPU clock may have
// read 0 for both, which gives 1.
func (t Trial) cpuRatio(other Trial) float64 {
	const least = 0.1 // percent
	return max(t.CPU, least) / max(other.CPU, least)
}

func (f Findings) throttled() bool { return f.Quota > 0 && f.Quota < float64(f.Machine.Cores) }

func (f Findings) advice() []string {
	lines := []string{f.onLateness(), f.onCPU(), f.onSlack(), f.onSpin(), f.onPin()}
	if f.ClockRead > slowClock {
		lines = append(lines, "The clock is slow to read. Where you can, read it once for many timers and use ResetAt.")
	}
	if tail := f.System.tail(); tail > float64(noisyTail) {
		lines = append(lines, fmt.Sprintf("The system itself woke %s late at p99. No option cures that; if the machine was busy, ask again when it is idle.", quantity.Nanos(tail)))
	}
	return append(lines, "Try your own load with: punctual load --rate 10k --delay 1ms..100ms")
}

func (f Findings) onLateness() string {
	gains := []float64{f.Time.median() / f.Engine.median()}
	for _, s := range f.Streams {
		gains = append(gains, s.Time.median()/s.Engine.median())
	}
	least, most := slices.Min(gains), slices.Max(gains)
	switch {
	case least >= worthwhile:
		return fmt.Sprintf("Start with the zero Options: their median lateness here is %s to %s times lower than time's.", quantity.Digits(least), quantity.Digits(most))
	case most >= worthwhile:
		return fmt.Sprintf("Start with the zero Options, but look at your rate above: time's median lateness is from %s to %s times theirs.", quantity.Digits(least), quantity.Digits(most))
	case !f.Timerfd:
		return "Without timerfd the engine wakes no more precisely than time. Use it for throughput and memory."
	case most <= 1.0/worthwhile:
		return "Stay on time for lateness: it was the more punctual in every trial here."
	}
	return "Start with the zero Options, but expect little gain in lateness: time is about as punctual here."
}

// onCPU gives the engine's cost in each trial, and says where time is cheaper.
func (f Findings) onCPU() string {
	var costs, dearer []string
	add := func(where string, ratio float64) {
		costs = append(costs, quantity.Digits(ratio)+" "+where)
		if ratio >= notable {
			dearer = append(dearer, where)
		}
	}
	add("for lone sleeps", f.Engine.cpuRatio(f.Time))
	for _, s := range f.Streams {
		add("at "+s.rate(), s.Engine.cpuRatio(s.Time))
	}
	text := "The engine's CPU, as a multiple of time's, is " + strings.Join(costs, ", ")
	switch len(dearer) {
	case 0:
		return text + ": time is nowhere clearly cheaper."
	case len(costs):
		return text + ": time is cheaper throughout."
	}
	return text + ": time is cheaper " + english.WordSeries(dearer, "and") + "."
}

// onSlack judges Slack at the rate where it saved the largest share of CPU.
func (f Findings) onSlack() string {
	best := slices.MaxFunc(f.Streams, func(a, b Stream) int {
		return cmp.Compare(a.Engine.cpuRatio(a.WithSlack), b.Engine.cpuRatio(b.WithSlack))
	})
	if best.Engine.cpuRatio(best.WithSlack) < notable {
		return fmt.Sprintf("Leave Slack unset: %v saves little CPU here.", trialSlack)
	}
	return fmt.Sprintf("Set Slack to %v if CPU matters more than lateness: at %s it uses %s of a core in place of %s, with a median lateness of %s.",
		trialSlack, best.rate(), percent(best.WithSlack.CPU), percent(best.Engine.CPU), quantity.Nanos(best.WithSlack.median()))
}

func (f Findings) onSpin() string {
	gain := f.Engine.median() / f.WithSpin.median()
	trade := fmt.Sprintf("it makes a lone sleep's median lateness %s times lower, for %s of a core in place of %s",
		quantity.Digits(gain), percent(f.WithSpin.CPU), percent(f.Engine.CPU))
	switch {
	case f.throttled():
		return "Leave Spin off: it would burn the CPU quota, and a throttled process fires nothing until the next period."
	case gain < worthwhile:
		return "Leave Spin off: it gains little here."
	case min(f.Machine.Cores, f.Machine.GOMAXPROCS) < coresToSpare:
		return fmt.Sprintf("Use Spin %v for sparse timers only, as there are few cores to spare: %s.", trialSpin, trade)
	}
	return fmt.Sprintf("Set Spin to %v if microseconds matter: %s.", trialSpin, trade)
}

func (f Findings) onPin() string {
	switch {
	case !f.Pinning:
		return "Leave Pin off: workers would run unpinned."
	case f.throttled():
		return "Leave Pin off: under a quota the CPUs are shared with other containers."
	}
	return "Set Pin only for CPUs that are kept free for callbacks: a hand-off to a pinned worker is slower."
}
