// Package nodeclock is the only clock that a queue reads of its own machine.
// Tests shift it, to show that the database's clock alone decides.
package nodeclock

import (
	"sync/atomic"
	"time"
)

var shift atomic.Int64

// Now returns this node's time.
func Now() time.Time { return time.Now().Add(time.Duration(shift.Load())) }

// Shift makes Now wrong by d for the whole process. Call it before any Run.
func Shift(d time.Duration) { shift.Store(int64(d)) }
