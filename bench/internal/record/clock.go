package record

import (
	"runtime"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
)

// StolenLimit is the stolen share, in percent, above which a run is too noisy
// to publish.
const StolenLimit = 2

// StartClock starts timing the run. Calling stop sets f.Seconds and, on Linux,
// f.StolenPercent.
func (f *File) StartClock() (stop func()) {
	began, before := time.Now(), coreTimes()
	return func() {
		f.Seconds = time.Since(began).Seconds()
		f.StolenPercent = stolenShare(before, coreTimes())
	}
}

// coreTimes returns what the machine's cores have done since it started, summed,
// or zeros on a system that does not count stolen time.
func coreTimes() cpu.TimesStat {
	if times, _ := cpu.Times(false); runtime.GOOS == "linux" && len(times) > 0 {
		return times[0]
	}
	return cpu.TimesStat{}
}

// stolenShare returns nil if either reading is missing, or no time lies between.
func stolenShare(before, after cpu.TimesStat) *float64 {
	// Guest time is left out because Linux counts it in User and Nice too.
	total := func(t cpu.TimesStat) float64 {
		return t.User + t.Nice + t.System + t.Idle + t.Iowait + t.Irq + t.Softirq + t.Steal
	}
	elapsed := total(after) - total(before)
	if total(before) == 0 || elapsed <= 0 {
		return nil
	}
	return new(100 * max(after.Steal-before.Steal, 0) / elapsed)
}
