package usage

import (
	"fmt"
	"time"
)

// The thresholds of the verdict. Lower ones would send more services to a trial
// whose gain is lost in the noise of measuring it.
const (
	minCPU       = 500 * time.Millisecond // 50 samples; a share of fewer is mostly chance
	minCPUShare  = 0.05
	minCores     = 0.02 // timers that cost less are sparse, and there the engine takes more CPU than time
	minHeapShare = 0.10
	minHeapBytes = 4 << 20 // 8 samples at Go's default rate
)

// atMost is what would be saved if the engine's timers cost nothing. It counts
// all of the upkeep, of which some is for contexts and deadlines.
func (m *measure) atMost() float64 { return m.byKind[timers] + m.byKind[upkeep] }

// switchable is the cost of the timers that can be switched. The upkeep is
// divided among the kinds in proportion to their own costs.
func (m *measure) switchable() float64 {
	own := m.byKind[timers]
	if own == 0 {
		return 0
	}
	return own + m.byKind[upkeep]*own/(own+m.byKind[standard]+m.byKind[contexts]+m.byKind[deadlines])
}

func (m *measure) heapMatters() bool {
	return m.share(m.switchable()) >= minHeapShare && m.switchable() >= minHeapBytes
}

func (s *Summary) verdict() string {
	const (
		try  = "worth a trial. Timers that you can switch take %s of %s.\nCompare the two with 'punctual load', then run 'punctual-adopt fix --diff ./...'."
		stay = "stay on time. %s\nA profile does not show lateness: if a millisecond matters, run 'punctual doctor'."
	)
	enough := s.cpu.total >= float64(minCPU)
	cpu := s.cpu.share(s.cpu.switchable())
	sparse := s.cpu.switchable() < minCores*float64(s.elapsed)
	switch {
	case enough && cpu >= minCPUShare && !sparse:
		return fmt.Sprintf(try, percent(cpu), "the CPU")
	case s.inUse.heapMatters():
		return fmt.Sprintf(try, percent(s.inUse.share(s.inUse.switchable())), "the heap in use")
	// Allocation matters for the CPU that it costs, so a CPU profile overrules it.
	case !enough && s.allocated.heapMatters():
		return fmt.Sprintf(try, percent(s.allocated.share(s.allocated.switchable())), "the bytes allocated")
	case s.cpu.profiles == 0:
		return fmt.Sprintf(stay, "Timers that you can switch take little memory. Add a CPU profile to judge the CPU.")
	case !enough:
		return fmt.Sprintf(stay, fmt.Sprintf("With under %v of CPU there is little to save, and the shares are mostly chance.\nIf the service is busier at other times, profile it then.", minCPU))
	case cpu >= minCPUShare:
		return fmt.Sprintf(stay, fmt.Sprintf("Timers take under %s of one core, and at such rates the engine uses more CPU than time.", percent(minCores)))
	}
	return fmt.Sprintf(stay, fmt.Sprintf("Timers that you can switch take %s of the CPU; a trial pays from about %s.", percent(cpu), percent(minCPUShare)))
}

// advice returns a line for each large cost that switching does not lower.
func (s *Summary) advice() (lines []string) {
	large := func(k kind) bool {
		return s.cpu.share(s.cpu.byKind[k]) >= minCPUShare || s.inUse.share(s.inUse.byKind[k]) >= minHeapShare
	}
	if large(contexts) {
		lines = append(lines, "Switching timer contexts buys punctuality, and saves no CPU or memory.")
	}
	if large(deadlines) {
		lines = append(lines, "Socket deadlines stay with the runtime. They cost less only if you replace them with one idle timer for each connection.")
	}
	return lines
}
