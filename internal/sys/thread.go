package sys

import "runtime"

// OnOwnThread starts f on a goroutine that is locked to a thread. Unless f
// unlocks it, the thread ends with f, so no other goroutine inherits what f did
// to it. It is never Linux's main thread, which cannot end, and whose CPU mask
// stands for the whole process.
func OnOwnThread(f func()) { go lockThread(f, func() {}) }

func lockThread(f, locked func()) {
	runtime.LockOSThread()
	if !onMainThread() {
		locked()
		f()
		return
	}
	// Hold the main thread until another goroutine has found a different one.
	found := make(chan struct{})
	go lockThread(f, func() { close(found) })
	<-found
	runtime.UnlockOSThread()
}

// countedCPUs numbers the CPUs from 0, for want of their real numbers.
func countedCPUs() []int {
	cpus := make([]int, runtime.NumCPU())
	for i := range cpus {
		cpus[i] = i
	}
	return cpus
}

// Processor returns the number of the processor that the caller is running on.
// It is only a hint: the goroutine may move at once, and GOMAXPROCS may change.
func Processor() uint32 {
	p := HoldProcessor()
	ReleaseProcessor()
	return p
}
