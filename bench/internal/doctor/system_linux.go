package doctor

import (
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/punctual/punctual/bench/internal/meter"
)

func cpuQuota() float64 { return cgroupQuota(os.DirFS("/")) }

func clockSource() string {
	name, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	return strings.TrimSpace(string(name))
}

// systemSleep sleeps in the kernel, past Go's scheduler and without the timer
// slack that Linux adds by default: the best that sleeping can do here.
func systemSleep(d time.Duration) {
	deadline := meter.Now() + d
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// Where the slack cannot be set, the figure shows what that leaves.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
	meter.BlockUntil(deadline)
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 0, 0, 0, 0) // 0 restores the default
}
