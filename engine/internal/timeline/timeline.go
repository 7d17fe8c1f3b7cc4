// Package timeline stores times as eight-byte deadlines, for containers that
// sort deadlines and hand them back.
//
// A timer needs only to know when to fire. A container owes more: times in the
// past keep their order, equal wall times give equal deadlines, and a deadline
// turns back into the time that it came from.
package timeline

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/punctual/punctual/internal/clock"
)

const (
	// step is the least change of the wall clock against the monotonic one that
	// is followed. It trades accuracy after a tiny step for ties that survive
	// the noise of reading two clocks.
	step = 50 * time.Microsecond
	// looks is how often a step must be seen, since a thread that is suspended
	// between the two readings sees one too.
	looks = 3
)

// end is the last time that the runtime's timers can reach in a synctest bubble.
// The bubble's clock stops there, and every later timer fires at once.
var end = time.Unix(0, math.MaxInt64)

// Line counts nanoseconds from its creation: by the monotonic clock outside a
// synctest bubble, and by the bubble's clock inside one. Deadlines saturate 292
// years either side. It is safe for concurrent use.
type Line struct {
	origin time.Time
	clock  clock.Clock               // of the goroutine that made the Line
	base   int64                     // origin on that clock
	dated  atomic.Pointer[time.Time] // origin, by the wall clock as it was last set
}

// New returns a Line that starts now.
func New() *Line {
	l := &Line{origin: time.Now()}
	l.clock = clock.Of(l.origin)
	l.base = l.clock.At(l.origin)
	l.dated.Store(&l.origin)
	return l
}

// Clock returns the clock of the goroutine that made the Line.
func (l *Line) Clock() clock.Clock { return l.clock }

// Reading is one look at the calling goroutine's clock.
type Reading struct {
	Clock clock.Clock
	Now   int64 // on the Line
	own   int64 // the same instant on Clock's own scale, which the engine uses
}

// Read reads the calling goroutine's clock.
func (l *Line) Read() Reading {
	c, own := clock.Read()
	if c == clock.Real && l.clock == clock.Real {
		return Reading{c, own - l.base, own}
	}
	return Reading{c, int64(time.Since(l.origin)), c.Now()}
}

// After returns the deadline d after the reading. A negative d counts as 0.
func (r Reading) After(d time.Duration) int64 {
	if at := r.Now + int64(max(d, 0)); at >= r.Now {
		return at
	}
	return math.MaxInt64
}

// ForTimer returns a deadline and the reading on the engine's scale, for package
// job. A deadline that has passed becomes the reading.
func (r Reading) ForTimer(deadline int64) (when, now int64) {
	if deadline <= r.Now {
		return r.own, r.own
	}
	wait := min(uint64(deadline-r.Now), math.MaxInt64) // the difference may need all 64 bits
	return clock.Add(r.own, time.Duration(wait)), r.own
}

// Comes reports whether a timer can wait for the deadline. If not, it lies past
// the year 2262, and in a bubble a timer for it would fire too soon.
func (l *Line) Comes(deadline int64) bool { return !l.Alarm(deadline).After(end) }

// At returns the deadline at t. It reads the clock only if t has no monotonic
// reading.
func (l *Line) At(t time.Time) int64 {
	if t != t.Round(0) { // only == sees the monotonic reading
		return int64(t.Sub(l.origin))
	}
	return int64(t.Sub(l.Origin()))
}

// Alarm returns a deadline as a time to arm a timer with, without reading the
// clock. Its wall reading may be out of date, so it is not for users to see.
func (l *Line) Alarm(deadline int64) time.Time { return l.origin.Add(time.Duration(deadline)) }

// Origin returns the time of deadline 0 by the present wall clock: add a
// deadline to it to show that to a user. It changes only when that clock has
// been stepped.
func (l *Line) Origin() time.Time {
	known := *l.dated.Load()
	var seen time.Time
	for range looks {
		now := time.Now()
		if clock.Of(now) == clock.Virtual {
			return l.origin // a bubble's wall clock is never stepped
		}
		seen = now.Add(-now.Sub(l.origin))
		if seen.Round(0).Sub(known).Abs() < step {
			return known
		}
	}
	l.dated.Store(new(seen))
	return seen
}
