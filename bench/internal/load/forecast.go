package load

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"
	"time"
)

const (
	// farArming is about what it takes to arm a far timer and collect once.
	farArming = 500 * time.Nanosecond
	// shortestOverrun is the least time beyond --duration that is worth a notice.
	shortestOverrun = 2 * time.Second
	// longestForecast keeps the estimate of an absurd load from overflowing.
	longestForecast = 365 * 24 * time.Hour
)

// extra is time that a run takes beyond Spec.Duration, and what it is for.
type extra struct {
	time  time.Duration
	cause string
}

func (s Spec) extras() []extra {
	cores := float64(min(cmp.Or(s.Options.Workers, runtime.GOMAXPROCS(0)), runtime.GOMAXPROCS(0)))
	workOf := func(callbacks float64) time.Duration {
		return time.Duration(min(callbacks*float64(s.Work)/cores, float64(longestForecast)))
	}
	const forWork = "to finish the callbacks' --work"
	slack := extra{s.Options.Slack, "for timers that --slack holds back"}
	if s.Kind == KindEvery {
		// Heartbeats skip what they are late for, so each has one run to finish.
		return []extra{{s.ramp(), "to start the heartbeats at even phases"}, slack, {workOf(float64(s.Pending)), forWork}}
	}
	// Timers that are due more than longestDrain after the end are not waited for.
	var drain time.Duration
	waitFor := func(shortest, longest time.Duration) {
		if s.resetting(s.MinDelay)+shortest <= s.Duration+longestDrain {
			drain = max(drain, min(s.resetting(s.MaxDelay)+longest, longestDrain))
		}
	}
	waitFor(s.MinDelay, s.MaxDelay)
	if s.Cancel > 0 {
		waitFor(s.stopAfter(s.MinDelay), s.stopAfter(s.MaxDelay))
	}
	backlog := workOf(float64(s.total())*(1-s.Cancel/100)) - s.Duration
	return []extra{
		{time.Duration(s.Pending) * farArming, "to arm the --pending timers"},
		{drain, "for the last timers' --delay to pass"},
		slack,
		{min(max(backlog, 0), workOf(s.inFlight()+mostOverdue)), forWork},
	}
}

// Takes estimates how long the load takes on one peer.
func (s Spec) Takes() time.Duration {
	total := s.Duration
	for _, e := range s.extras() {
		total += e.time
	}
	return total
}

// Forecast says how long c will take and why, if that is much longer than its
// Duration. Otherwise it returns the empty string. The second peer's turn is no
// surprise, as a comparison needs two.
func (c Comparison) Forecast() string {
	s, peers := c.Spec, time.Duration(len(c.Peers))
	total := peers * s.Takes()
	if total-min(peers, 2)*s.Duration < max(s.Duration, shortestOverrun) {
		return ""
	}
	parts := []string{fmt.Sprintf("%v of load", s.Duration)}
	for _, e := range s.extras() {
		if e.time >= s.Takes()/10 {
			parts = append(parts, fmt.Sprintf("%v %s", e.time.Round(100*time.Millisecond), e.cause))
		}
	}
	each := ""
	if peers > 1 {
		each = fmt.Sprintf("each of the %d peers needs ", len(c.Peers))
	}
	return fmt.Sprintf("This will take about %v: %s%s.", total.Round(time.Second), each, strings.Join(parts, ", and "))
}
