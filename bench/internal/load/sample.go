package load

import (
	"fmt"
	"time"

	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/record"
)

// Names of the metrics that this package reads back.
const (
	offeredRate  = "offered rate"
	achievedRate = "achieved rate"
	cpuTime      = "CPU time"
)

// shortfall is the share of the offered rate below which a run has fallen short.
const shortfall = 0.98

// result is what a run of any kind found.
type result struct {
	account    record.Account
	lateness   record.Histogram
	cpu        cpuUse
	achieved   float64 // timers per second
	overloaded bool    // the peer fell so far behind that part of the load was dropped
	warnings   []string
}

func (res *result) warn(format string, args ...any) {
	res.warnings = append(res.warnings, fmt.Sprintf(format, args...))
}

// cpuUse is the CPU time that the process used over some elapsed time.
type cpuUse struct{ used, elapsed time.Duration }

// startCPUClock returns a function that gives the use of CPU since this call.
func startCPUClock() func() cpuUse {
	cpu, start := meter.CPU(), meter.Now()
	return func() cpuUse { return cpuUse{meter.CPU() - cpu, meter.Now() - start} }
}

// sample puts res in the form of a results file.
func (r *run) sample(name string, res result) record.Sample {
	s := record.Sample{
		Peer: name, Repetition: 1, Timers: res.account, Overloaded: res.overloaded, Warnings: res.warnings,
		Histograms: map[string]record.Histogram{record.Lateness: res.lateness, record.GeneratorLag: r.lag.Histogram()},
		CPUSeconds: meter.CPU().Seconds(), PeakRSSBytes: meter.PeakRSS(),
	}
	metric := func(name, unit string, better record.Direction, value float64) {
		s.Metrics = append(s.Metrics, record.Metric{Name: name, Unit: unit, Better: better, Value: value})
	}
	if res.lateness.Count() > 0 {
		metric("p50", record.Nanoseconds, record.Lower, float64(res.lateness.Percentile(50)))
		metric("p99", record.Nanoseconds, record.Lower, float64(res.lateness.Percentile(99)))
		metric("p999", record.Nanoseconds, record.Lower, float64(res.lateness.Percentile(99.9)))
		metric("max", record.Nanoseconds, record.Lower, float64(res.lateness.Max))
	}
	metric("cpu", record.Percent, record.Lower, 100*float64(res.cpu.used)/float64(max(res.cpu.elapsed, tick)))
	metric(cpuTime, record.Nanoseconds, record.Lower, float64(res.cpu.used))
	metric(offeredRate, record.PerSecond, record.Neither, r.spec.offered())
	metric(achievedRate, record.PerSecond, record.Neither, res.achieved)
	return s
}
