package store

import (
	"cmp"
	"math"
	"time"
)

// Time is a reading of the database's clock, in microseconds since 1970.
type Time int64

// Times that no timer has. Arithmetic on either could overflow.
const (
	Never     Time = math.MaxInt64
	Beginning Time = math.MinInt64
)

// The first and the last time that a timer can have.
var (
	Earliest = Time(time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
	Latest   = Time(time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro() - 1)
)

// Horizon is how far ahead claims and sweeps look for the next deadline. A
// change that is due later needs no hint, because a sweep finds it in time.
// Looking further would mean stepping over more cancelled rows.
const Horizon = Time(2 * time.Second / time.Microsecond)

// TidyAfter is how long past its lease a cancelled attempt is remembered. Its
// handler's context has ended by then in any case.
const TidyAfter = Time(time.Minute / time.Microsecond)

// Micros returns d in microseconds, rounded up.
func Micros(d time.Duration) Time {
	t := Time(d / time.Microsecond)
	if d%time.Microsecond > 0 {
		t++
	}
	return t
}

// UTC returns t as a time.Time.
func (t Time) UTC() time.Time { return time.UnixMicro(int64(t)).UTC() }

// When is a deadline: a point in time, or a delay that the database adds to its clock.
type When struct {
	Time     Time
	Relative bool
}

// After returns the deadline that is d from the database's now.
func After(d time.Duration) When { return When{Time: Micros(d), Relative: true} }

// At returns the deadline as a point in time.
func (w When) At(now Time) Time {
	if w.Relative {
		return now + w.Time
	}
	return w.Time
}

// Position is a place in the order in which a queue's rows are claimed.
type Position struct {
	Wake Time
	Key  string
}

// Nowhere is the position after every row.
var Nowhere = Position{Wake: Never}

// Compare orders positions as the database's index does.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Wake, q.Wake), cmp.Compare(p.Key, q.Key))
}

// Min returns the earlier of p and q.
func (p Position) Min(q Position) Position {
	if q.Compare(p) < 0 {
		return q
	}
	return p
}
