package planner

import "time"

const (
	// LeadMost bounds the lead, and so how long a poller that is early busy-waits.
	LeadMost = int64(100 * time.Microsecond)
	// The lead grows by leadStep after a round that the poller was late for, and
	// shrinks by three steps after one that it was early for. So it settles where
	// one round in four is early, by a few microseconds.
	leadStep = int64(time.Microsecond)
)

// lead is how long before a round the poller's timerfd expires. The system takes
// tens of microseconds to wake a thread, and this hides most of them.
type lead int64

// learn notes that the poller came for a round so late, which is negative if early.
func (l *lead) learn(late int64) {
	if late < 0 {
		*l = max(*l-lead(3*leadStep), 0)
	} else {
		*l = min(*l+lead(leadStep), lead(LeadMost))
	}
}
