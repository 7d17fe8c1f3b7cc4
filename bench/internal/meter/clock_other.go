//go:build !linux

package meter

import "time"

// BlockUntil sleeps until Now reaches at, as precisely as time.Sleep does.
func BlockUntil(at time.Duration) { time.Sleep(at - Now()) }
