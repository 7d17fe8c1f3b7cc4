//go:build !portable

package engine_test

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"github.com/punctual/punctual/engine"
)

// cpusOf lists where a thread may run; 0 is the caller. A thread that has
// ended has none.
func cpusOf(thread int) (cpus []int) {
	set := unix.NewCPUSet(8192)
	if unix.SchedGetaffinityDynamic(thread, set) != nil {
		return nil
	}
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// expectPinned occupies one worker per CPU in want, and checks where each runs.
func expectPinned(t *testing.T, e *engine.Engine, want []int) {
	t.Helper()
	wait, open := gate(t)
	defer open()
	masks := make(chan []int)
	var got []int
	for range want {
		e.AfterFunc(0, func() { masks <- cpusOf(0); <-wait })
		got = append(got, await(t, masks, "a pinned callback")...)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("workers may run on %v, want one each on %v", got, want)
	}
	s := e.Stats()
	equal(t, "Workers", s.Workers, len(want))
	equal(t, "Pinned", s.Pinned, len(want))
}

func TestPinBindsEachWorkerAndLeavesNoNarrowThread(t *testing.T) {
	isolated(t, func() {
		allowed := cpusOf(0)
		last := allowed[len(allowed)-1]
		for range 10 {
			e := start(t, engine.Options{Pin: true, OnPanic: func(any, []byte) {}})
			expectPinned(t, e, allowed)
			// A worker stays bound, or is replaced by one that is, whatever a callback does.
			for _, f := range []func(){runtime.Goexit, explode, func() { runtime.LockOSThread(); runtime.UnlockOSThread() }} {
				for range allowed {
					e.AfterFunc(0, f)
				}
			}
			eventually(t, "the hand-over", func() bool { s := e.Stats(); return s.Pending+s.Backlog == 0 })
			expectPinned(t, e, allowed)
			shutDown(t, e)

			cpus := []int{last}
			e = start(t, engine.Options{Pin: true, CPUs: cpus, Workers: 2})
			cpus[0] = -1 // New has taken what it needs
			expectPinned(t, e, []int{last, last})
			shutDown(t, e)
		}
		eventually(t, "every thread to have the full mask", func() bool {
			for _, entry := range listing(t, "/proc/self/task") {
				thread, _ := strconv.Atoi(entry.Name())
				if cpus := cpusOf(thread); cpus != nil && !slices.Equal(cpus, allowed) {
					return false
				}
			}
			return true
		})
	})
}

func TestEngineMadeOnAPinnedWorkerSeesEveryCPU(t *testing.T) {
	isolated(t, func() {
		allowed := cpusOf(0)
		for range 10 {
			outer := start(t, engine.Options{Pin: true, CPUs: allowed[:1]})
			made := make(chan *engine.Engine)
			outer.AfterFunc(0, func() { made <- start(t, engine.Options{Pin: true}) })
			expectPinned(t, await(t, made, "New"), allowed)
			expectPinned(t, start(t, engine.Options{Pin: true}), allowed)
		}
	})
}

func TestPinInACPUSetWithoutCPU0(t *testing.T) {
	allowed := cpusOf(0)
	last := allowed[len(allowed)-1]
	if last == 0 {
		t.Skip("needs a CPU other than 0")
	}
	if inChild(t) {
		for _, becomeKernel := range []func(*testing.T){func(*testing.T) {}, refuseMasksOf1024CPUs} {
			becomeKernel(t)
			expectPinned(t, start(t, engine.Options{Pin: true}), []int{last})
			_, err := engine.New(engine.Options{Pin: true, CPUs: []int{0}})
			if err == nil || !strings.Contains(err.Error(), "Options.CPUs") || !strings.Contains(err.Error(), strconv.Itoa(last)) {
				t.Errorf("New with CPU 0 gave %v; want the field and the allowed CPU %d", err, last)
			}
		}
		return
	}
	// A child inherits the mask of the thread that starts it. The thread stays
	// locked, and so ends with the test.
	runtime.LockOSThread()
	var narrow, before unix.CPUSet
	narrow.Set(last)
	equal(t, "reading the mask", unix.SchedGetaffinity(0, &before), nil)
	equal(t, "narrowing the mask", unix.SchedSetaffinity(0, &narrow), nil)
	output, err := child(t).CombinedOutput()
	equal(t, "restoring the mask", unix.SchedSetaffinity(0, &before), nil)
	adopt(t, output, err)
}

// forbid makes one system call fail with EPERM for the rest of this process,
// as a container's seccomp profile does.
func forbid(t *testing.T, number uint32) {
	t.Helper()
	restrict(t, []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	})
}

// refuseMasksOf1024CPUs makes sched_getaffinity fail for a mask of that size or
// less, as it does on a kernel with more possible CPUs.
func refuseMasksOf1024CPUs(t *testing.T) {
	t.Helper()
	size := uint32(24) // where the low half of the second argument lies
	if cpu.IsBigEndian {
		size += 4
	}
	restrict(t, []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SCHED_GETAFFINITY, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: size},
		{Code: unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, K: 1024 / 8, Jt: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EINVAL)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	})
	equal(t, "reading a mask of 1,024 CPUs", unix.SchedGetaffinity(0, new(unix.CPUSet)), error(unix.EINVAL))
}

// restrict applies a seccomp filter to the rest of this process.
func restrict(t *testing.T, filter []unix.SockFilter) {
	t.Helper()
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		t.Skip("no seccomp here:", err)
	}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		t.Skip("no seccomp here:", errno)
	}
}

func TestRefusedSystemCallsAreSurvivedAndReported(t *testing.T) {
	for name, c := range map[string]struct {
		number uint32
		check  func(engine.Stats) bool
	}{
		"timerfd_create":    {unix.SYS_TIMERFD_CREATE, func(s engine.Stats) bool { return s.Coarse && s.Pinned == 2 }},
		"timerfd_settime":   {unix.SYS_TIMERFD_SETTIME, func(s engine.Stats) bool { return s.Coarse && s.Pinned == 2 }},
		"epoll_ctl":         {unix.SYS_EPOLL_CTL, func(s engine.Stats) bool { return s.Coarse && s.Pinned == 2 }},
		"sched_setaffinity": {unix.SYS_SCHED_SETAFFINITY, func(s engine.Stats) bool { return !s.Coarse && s.Pinned == 0 }},
		"sched_getaffinity": {unix.SYS_SCHED_GETAFFINITY, func(s engine.Stats) bool { return !s.Coarse }},
	} {
		t.Run(name, func(t *testing.T) {
			isolated(t, func() {
				time.Sleep(time.Millisecond) // the runtime opens its poller
				descriptors := countDescriptors(t)
				forbid(t, c.number)
				e := start(t, engine.Options{Pin: true, Workers: 2})
				release := jam(t, e, 2)
				for range 10 {
					await(t, e.NewTimer(500*time.Microsecond).C, "a timer")
				}
				if s := e.Stats(); s.Workers != 2 || !c.check(s) {
					t.Errorf("Workers %d, Pinned %d, Coarse %v", s.Workers, s.Pinned, s.Coarse)
				}
				release()
				shutDown(t, e)
				equal(t, "descriptors", countDescriptors(t), descriptors)
			})
		})
	}
}

func TestTimerfdThatIsRefusedOnlyLater(t *testing.T) {
	for _, name := range []string{"at rest", "while ticking", "just before Shutdown"} {
		t.Run(name, func(t *testing.T) {
			isolatedInParallel(t, func() { // the watchdog may sleep for a second before it leaves
				time.Sleep(time.Millisecond) // the runtime opens its poller
				descriptors := countDescriptors(t)
				e := start(t, engine.Options{})
				ticks := make(chan struct{})
				over, end := gate(t)
				heartbeat := e.Every(time.Hour, func() {
					select {
					case ticks <- struct{}{}:
					case <-over:
					}
				})
				tick := func() {
					heartbeat.Reset(time.Millisecond)
					for range 20 {
						await(t, ticks, "a tick")
					}
				}
				if name != "at rest" {
					tick()
				}
				equal(t, "Coarse at first", e.Stats().Coarse, false)
				forbid(t, unix.SYS_TIMERFD_SETTIME)
				if name != "just before Shutdown" {
					tick()
					eventually(t, "Coarse", func() bool { await(t, ticks, "a tick"); return e.Stats().Coarse })
				}
				end()
				shutDown(t, e)
				equal(t, "descriptors", countDescriptors(t), descriptors)
				expectNoGoroutine(t)
			})
		})
	}
}

func TestDifferenceDefaultEngineKeepsTwoDescriptors(t *testing.T) {
	isolated(t, func() {
		time.Sleep(time.Millisecond)
		before := countDescriptors(t)
		bustle()
		expectNoGoroutine(t)
		equal(t, "more descriptors", countDescriptors(t)-before, 2)
	})
}

func TestEngineWorksWithNoDescriptorToSpareAndRecovers(t *testing.T) {
	isolatedInParallel(t, func() { // the engine asks again after a second
		time.Sleep(time.Millisecond) // the runtime opens its poller
		var limit unix.Rlimit
		equal(t, "Getrlimit", unix.Getrlimit(unix.RLIMIT_NOFILE, &limit), nil)
		equal(t, "Setrlimit", unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Max: limit.Max}), nil)
		e := start(t, engine.Options{})
		await(t, e.NewTimer(time.Millisecond).C, "a timer")
		equal(t, "Coarse", e.Stats().Coarse, true)
		equal(t, "Setrlimit", unix.Setrlimit(unix.RLIMIT_NOFILE, &limit), nil)
		eventually(t, "a timerfd", func() bool { e.Sleep(10 * time.Millisecond); return !e.Stats().Coarse })
	})
}
