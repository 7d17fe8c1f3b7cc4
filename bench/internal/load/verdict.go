package load

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/quantity"
	"github.com/punctual/punctual/bench/internal/record"
)

const (
	// margin is the ratio within which two figures are level. Each peer runs only
	// once, so a smaller one would name a winner by chance.
	margin = 1.1
	// cpuNoise is about what two idle processes may differ by in CPU time.
	cpuNoise = 5 * time.Millisecond
	// fewestFirings is the least that give a 99th percentile.
	fewestFirings = 100
)

// standing is the figures of one peer that a verdict rests on.
type standing struct {
	peer                string
	p50, p99, cpu, rate float64
	firings             int64
	overloaded          bool
}

func standingOf(s record.Sample) standing {
	h := s.Histograms[record.Lateness]
	cpu, _ := s.Metric(cpuTime)
	rate, _ := s.Metric(achievedRate)
	return standing{s.Peer, float64(h.Percentile(50)), float64(h.Percentile(99)), cpu.Value, rate.Value, h.Count(), s.Overloaded}
}

// Verdict says in one sentence who won, and at what cost in CPU. f came from
// Comparison.Run. Of more than two peers it compares the one with the lowest
// median lateness, or CPU time if too few timers fired, with time, or else with
// the next best.
func Verdict(f *record.File) string {
	var all []standing
	for _, s := range f.Rows[0].Samples {
		if !s.Timers.Sound() {
			return fmt.Sprintf("There is no winner: %s lost a timer, doubled one or fired one early.", s.Peer)
		}
		all = append(all, standingOf(s))
	}
	switch {
	case f.Interrupted:
		return "There is no winner: the run was interrupted."
	case len(all) == 0:
		return "There is no winner: no peer gave a result."
	case len(all) == 1:
		return fmt.Sprintf("There is no winner: only %s was measured, and it used %s of CPU.", all[0].peer, quantity.Nanos(all[0].cpu))
	}
	if !slices.ContainsFunc(all, func(s standing) bool { return !s.overloaded }) {
		return "There is no winner: no peer kept up with this load, so try a lighter one."
	}
	byLateness := !slices.ContainsFunc(all, func(s standing) bool { return s.firings < fewestFirings })
	slices.SortStableFunc(all, func(a, b standing) int {
		return cmp.Compare(a.rank(byLateness), b.rank(byLateness))
	})
	rival := max(1, slices.IndexFunc(all, func(s standing) bool { return s.peer == peer.Time }))
	return compare(all[0], all[rival], byLateness)
}

// rank is lowest for the best peer.
func (s standing) rank(byLateness bool) float64 {
	switch {
	case s.overloaded:
		return math.Inf(1)
	case byLateness:
		return s.p50
	}
	return s.cpu
}

// beats reports whether a cost of a is clearly lower than one of b.
func beats(a, b float64) bool { return a*margin < b }

// cheaper reports whether a used clearly less CPU than b.
func cheaper(a, b standing) bool { return beats(a.cpu, b.cpu) && b.cpu-a.cpu > float64(cpuNoise) }

// compare words the verdict on two peers, of which a was ranked first.
func compare(a, b standing, byLateness bool) string {
	switch {
	case b.overloaded:
		return fmt.Sprintf("%s wins, for %s of CPU: it kept up with this load, and %s did not.", a.peer, quantity.Nanos(a.cpu), b.peer)
	case beats(b.rate, a.rate):
		return winsOnRate(a, b)
	case beats(a.rate, b.rate):
		return winsOnRate(b, a)
	case !byLateness:
		return "Too few timers fired to compare lateness, and " + cpuVerdict(a, b) + "."
	}
	ahead, behind := beats(a.p50, b.p50) || beats(a.p99, b.p99), beats(b.p99, a.p99)
	switch {
	case ahead && behind:
		return fmt.Sprintf("%s wins on median lateness and %s on p99 (%s), and %s.", a.peer, b.peer, lateness(a, b), cpuVerdict(a, b))
	case !ahead && !behind:
		return fmt.Sprintf("%s and %s are level on lateness (%s), and %s.", a.peer, b.peer, lateness(a, b), cpuVerdict(a, b))
	case behind:
		a, b = b, a
	}
	return fmt.Sprintf("%s wins on lateness (%s), %s.", a.peer, lateness(a, b), cost(a, b))
}

func winsOnRate(a, b standing) string {
	return fmt.Sprintf("%s wins on throughput (%s against %s), %s.", a.peer, quantity.Rate(a.rate), quantity.Rate(b.rate), cost(a, b))
}

func lateness(a, b standing) string {
	return fmt.Sprintf("p50 %s, p99 %s", against(a.p50, b.p50), against(a.p99, b.p99))
}

func against(a, b float64) string { return quantity.Nanos(a) + " against " + quantity.Nanos(b) }

// cost says what CPU a used, beside b.
func cost(a, b standing) string {
	if !cheaper(a, b) && !cheaper(b, a) {
		return fmt.Sprintf("for about the same CPU as %s (%s)", b.peer, against(a.cpu, b.cpu))
	}
	return fmt.Sprintf("for %s times the CPU of %s (%s)", quantity.Digits(a.cpu/max(b.cpu, 1)), b.peer, against(a.cpu, b.cpu))
}

func cpuVerdict(a, b standing) string {
	switch {
	case cheaper(b, a):
		a, b = b, a
	case !cheaper(a, b):
		return fmt.Sprintf("%s and %s are level on CPU (%s)", a.peer, b.peer, against(a.cpu, b.cpu))
	}
	return fmt.Sprintf("%s wins on CPU, with %s times that of %s (%s)", a.peer, quantity.Digits(a.cpu/b.cpu), b.peer, against(a.cpu, b.cpu))
}
