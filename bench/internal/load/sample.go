package load

import (
	"fmt"
	"time"

	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/quantity"
	"github.com/punctual/punctual/bench/internal/record"
)

const (
	offeredRate  = "offered rate"
	achievedRate = "achieved rate"

	// shortfall is the share of the offered rate below which a run says that it
	// fell short.
	shortfall = 0.98
)

// sample sums up a run whose producers have returned.
func (r *run) sample(name string, cpuPercent float64, interrupted bool) record.Sample {
	var armed, missed, cutOff int64
	var lastArmed time.Duration
	for _, p := range r.producers {
		armed += p.armed
		missed += p.missed
		cutOff += p.cutOff
		lastArmed = max(lastArmed, p.lastArmed)
	}
	window := max(lastArmed, tick)
	if armed == r.spec.total() {
		// The last timers wait for their tick, which is no shortfall.
		window = max(r.spec.Duration, lastArmed-2*tick)
	}
	achieved := float64(armed) / window.Seconds()

	lateness, lag := r.book.Lateness(), r.lag.Histogram()
	s := record.Sample{
		Peer: name, Repetition: 1, Timers: r.book.Account(),
		Histograms: map[string]record.Histogram{record.Lateness: lateness, record.GeneratorLag: lag},
		CPUSeconds: meter.CPU().Seconds(), PeakRSSBytes: meter.PeakRSS(),
	}
	s.Timers.Early += r.standingFired.Load()
	metric := func(name, unit string, better record.Direction, value float64) {
		s.Metrics = append(s.Metrics, record.Metric{Name: name, Unit: unit, Better: better, Value: value})
	}
	if lateness.Count() > 0 {
		metric("p50", record.Nanoseconds, record.Lower, float64(lateness.Percentile(50)))
		metric("p99", record.Nanoseconds, record.Lower, float64(lateness.Percentile(99)))
		metric("p999", record.Nanoseconds, record.Lower, float64(lateness.Percentile(99.9)))
		metric("max", record.Nanoseconds, record.Lower, float64(lateness.Max))
	}
	metric("cpu", record.Percent, record.Lower, cpuPercent)
	metric(offeredRate, record.PerSecond, record.Neither, r.spec.Rate)
	metric(achievedRate, record.PerSecond, record.Neither, achieved)

	warn := func(when bool, format string, args ...any) {
		if when {
			s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
		}
	}
	// One timer is the step in which a short run's rate is known.
	offered := float64(r.spec.total()) / r.spec.Duration.Seconds()
	warn(float64(armed+1)/window.Seconds() < shortfall*offered,
		"the offered rate was not reached: %s of %s", quantity.Rate(achieved), quantity.Rate(r.spec.Rate))
	warn(r.swamped.Load(), "arming ended early, because more than %s timers were overdue", quantity.Count(mostOverdue))
	warn(r.spec.Cancel < 100 && lag.Percentile(99) > int64(r.spec.MinDelay),
		"the generator's lag (p99 %s) exceeds the shortest delay, so some lateness is the generator's own",
		quantity.Nanos(float64(lag.Percentile(99))))
	warn(missed > 0, "%s timers fired before the generator could reset or cancel them", quantity.Count(missed))
	warn(cutOff > 0 && !interrupted, "%s timers were due more than %v after the end; they were stopped and count as cancelled",
		quantity.Count(cutOff), longestDrain)
	warn(cutOff > 0 && interrupted, "%s timers were pending at the interruption; they were stopped and count as cancelled", quantity.Count(cutOff))
	return s
}

// Line is what load --json prints for a peer. Its keys are kept for good.
type Line struct {
	Format      int    `json:"format"`
	Peer        string `json:"peer"`
	Name        string `json:"name"`
	Seed        uint64 `json:"seed"`
	Interrupted bool   `json:"interrupted"`
	record.Account
	OfferedRate  float64     `json:"offered_rate"`
	AchievedRate float64     `json:"achieved_rate"`
	CPUSeconds   float64     `json:"cpu_seconds"`
	PeakRSSBytes int64       `json:"peak_rss_bytes"`
	Lateness     Percentiles `json:"lateness_ns"`
	GeneratorLag Percentiles `json:"generator_lag_ns"`
	Warnings     []string    `json:"warnings"`
}

// Percentiles sums up a histogram, in nanoseconds. All are 0 for an empty one.
type Percentiles struct {
	P50  int64 `json:"p50"`
	P99  int64 `json:"p99"`
	P999 int64 `json:"p999"`
	Max  int64 `json:"max"`
}

// Lines returns a Line for each peer in f, which came from Comparison.Run.
func Lines(f *record.File) []Line {
	percentiles := func(h record.Histogram) Percentiles {
		return Percentiles{h.Percentile(50), h.Percentile(99), h.Percentile(99.9), h.Max}
	}
	var lines []Line
	for _, s := range f.Rows[0].Samples {
		offered, _ := s.Metric(offeredRate)
		achieved, _ := s.Metric(achievedRate)
		lines = append(lines, Line{
			Format: record.Format, Peer: s.Peer, Name: f.Name, Seed: f.Seed, Interrupted: f.Interrupted,
			Account: s.Timers, OfferedRate: offered.Value, AchievedRate: achieved.Value,
			CPUSeconds: s.CPUSeconds, PeakRSSBytes: s.PeakRSSBytes,
			Lateness:     percentiles(s.Histograms[record.Lateness]),
			GeneratorLag: percentiles(s.Histograms[record.GeneratorLag]),
			Warnings:     append([]string{}, s.Warnings...),
		})
	}
	return lines
}
