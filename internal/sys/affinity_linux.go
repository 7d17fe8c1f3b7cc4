//go:build !portable

package sys

import (
	"os"

	"golang.org/x/sys/unix"
)

// mostCPUs is the size of the mask that is read. The kernel refuses one that is
// smaller than its own, and can be built for 8,192 CPUs at most.
const mostCPUs = 1 << 16

// AllowedCPUs returns the CPUs that the process may use, in order.
func AllowedCPUs() []int {
	// The main thread's mask, not the caller's, which may be a pinned worker.
	set := unix.NewCPUSet(mostCPUs)
	if unix.SchedGetaffinityDynamic(os.Getpid(), set) != nil {
		return countedCPUs()
	}
	var cpus []int
	for cpu, n := 0, set.Count(); len(cpus) < n; cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// Pin binds the calling thread to one CPU. Call it only inside [OnOwnThread].
func Pin(cpu int) error {
	return os.NewSyscallError("sched_setaffinity", unix.SchedSetaffinityDynamic(0, maskOf(cpu)))
}

func maskOf(cpu int) unix.CPUSetDynamic {
	set := unix.NewCPUSet(cpu + 1)
	set.Set(cpu)
	return set
}

func onMainThread() bool { return unix.Gettid() == os.Getpid() }
