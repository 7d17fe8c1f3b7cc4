//go:build unix && !linux

package meter

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// CPU returns the user and system time that the process has used.
func CPU() time.Duration {
	u := rusage()
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

// PeakRSS returns the most bytes that the process has had resident.
func PeakRSS() int64 {
	peak := int64(rusage().Maxrss)
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}

func rusage() unix.Rusage {
	var u unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &u) // fails only for bad arguments
	return u
}
