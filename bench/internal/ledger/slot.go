package ledger

import (
	"sync/atomic"
	"time"

	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/record"
)

// Slot is the history of one arming. Its first outcome counts, and each further
// one is a doubled timer.
//
// Give a slot its outcomes either through its own methods, and audit it later,
// or through those of a [Ledger].
type Slot struct {
	Due time.Duration // the planned deadline

	started  atomic.Int64 // the callback's start, if that was the first outcome
	outcomes atomic.Int32
	canceled bool // a Stop was the first outcome; callbacks do not touch it
}

// end adds an outcome, and reports whether it is the first.
func (s *Slot) end() bool { return s.outcomes.Add(1) == 1 }

// Open reports whether s has no outcome yet.
func (s *Slot) Open() bool { return s.outcomes.Load() == 0 }

// Fire is the timer's callback. It writes only to s, so it neither contends nor
// allocates.
func (s *Slot) Fire() {
	now := meter.Now()
	if s.end() {
		s.started.Store(int64(now))
	}
}

// Stopped takes what the timer's Stop returned. It must not run beside the
// methods of [Slots].
func (s *Slot) Stopped(wasPending bool) {
	if !wasPending {
		return
	}
	if s.end() {
		s.canceled = true
	}
}

// Slots is the armings of a run of known size.
type Slots []Slot

// Wait returns once every arming has an outcome, or none has come for
// [Patience], and a second firing has had time to show.
func (all Slots) Wait() {
	Wait(Patience, func() (open int) {
		for i := range all {
			if s := &all[i]; !s.canceled && s.started.Load() == 0 {
				open++
			}
		}
		return open
	})
	time.Sleep(Linger)
}

// Audit returns the account, the lateness of the firings that were not early,
// and the start of the last callback.
func (all Slots) Audit() (a record.Account, lateness record.Histogram, last time.Duration) {
	l := New()
	l.armed.Add(int64(len(all)))
	for i := range all {
		s := &all[i]
		l.doubled.Add(int64(max(s.outcomes.Load()-1, 0)))
		if s.canceled {
			l.canceled.Inc()
		} else if started := time.Duration(s.started.Load()); started != 0 {
			l.lateness.Record(started - s.Due)
			l.fired.Inc()
			if last == 0 || started > last { // the virtual clock of a test reads below 0
				last = started
			}
		}
	}
	return l.Account(), l.Lateness(), last
}
