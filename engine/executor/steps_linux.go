//go:build !portable

package executor

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// stepPoll is how often the wall clock is checked if the kernel refuses a
	// timerfd. It trades wake-ups against the promise of a second.
	stepPoll = 500 * time.Millisecond
	// stepTimeout is when the timerfd expires if there was no step. It must have
	// some expiry, and that costs one needless check.
	stepTimeout = 24 * time.Hour
)

// watchSteps calls check after each step of the wall clock and each suspend,
// until ctx ends. In between it does not wake.
func watchSteps(ctx context.Context, check func()) {
	_ = awaitSteps(ctx, stepTimeout, check) // whatever the failure was, polling mends it
	if ctx.Err() == nil {
		pollSteps(ctx, stepPoll, check)
	}
}

// awaitSteps waits on a timerfd with TFD_TIMER_CANCEL_ON_SET, whose read fails
// with ECANCELED once the wall clock has jumped against the monotonic one. The
// kernel reports the end of a suspend in the same way. It returns when ctx ends or
// the timerfd fails.
func awaitSteps(ctx context.Context, timeout time.Duration, check func()) error {
	fd, err := unix.TimerfdCreate(unix.CLOCK_REALTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "timerfd")
	defer func() { _ = file.Close() }() // nothing was written
	// A deadline in the past ends the read. A file that takes no deadline is not in
	// the runtime's poller, and its read fails at once.
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Unix(1, 0)) })()
	for {
		expiry := unix.ItimerSpec{Value: unix.NsecToTimespec(time.Now().Add(timeout).UnixNano())}
		err := unix.TimerfdSettime(fd, unix.TFD_TIMER_ABSTIME|unix.TFD_TIMER_CANCEL_ON_SET, &expiry, nil)
		if err != nil && !errors.Is(err, unix.ECANCELED) { // with ECANCELED it is set all the same
			return err
		}
		check() // after setting, so that no step falls between the two
		if _, err := file.Read(make([]byte, 8)); err != nil && !errors.Is(err, unix.ECANCELED) {
			return err
		}
	}
}
