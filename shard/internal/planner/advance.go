package planner

import "time"

const (
	// AdvanceMost bounds the advance, and so how long a poller that is early busy-waits.
	AdvanceMost = int64(100 * time.Microsecond)
	// The advance grows by advanceStep after a round that the poller was late for, and
	// shrinks by three steps after one that it was early for. So it settles where
	// one round in four is early, by a few microseconds.
	advanceStep = int64(time.Microsecond)
)

// advance is how long before a round the poller's timerfd expires. The system takes
// tens of microseconds to wake a thread, and this hides most of them.
type advance int64

// learn notes that the poller came for a round so late, which is negative if early.
func (a *advance) learn(late int64) {
	if late < 0 {
		*a = max(*a-advance(3*advanceStep), 0)
	} else {
		*a = min(*a+advance(advanceStep), advance(AdvanceMost))
	}
}
