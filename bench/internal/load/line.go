package load

import "github.com/punctual/punctual/bench/internal/record"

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
