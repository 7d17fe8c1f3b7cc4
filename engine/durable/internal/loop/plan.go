package loop

import (
	"time"

	"github.com/punctual/punctual/engine/durable/internal/store"
)

// lookAgain is how long after a look at the coming deadlines the next is due.
// It is below store.Horizon, so that no deadline goes unseen, and above the
// period of the sweep, so that a claim has to look only while sweeps are slow.
const lookAgain = store.Horizon * 3 / 4

// plan decides when to claim, and from where. It has no clock and no lock; all
// its times are the database's.
//
// It knows one deadline only, because each claim reports the one that follows.
// Claims start from a cursor, so that they do not step over the remains of
// finished timers, which PostgreSQL keeps while an old transaction is open. A
// row that becomes claimable behind the cursor is found by a hint or a sweep.
type plan struct {
	from   store.Position // the cursor
	next   store.Time     // the earliest deadline known
	lookBy store.Time     // when to claim even if no deadline is known
}

func newPlan() plan {
	return plan{from: store.Position{Wake: store.Beginning}, next: store.Beginning, lookBy: store.Beginning}
}

// claimAt returns the time of the next claim.
func (p *plan) claimAt() store.Time { return min(p.next, p.lookBy) }

// hint notes that a row may be waiting at the given position.
func (p *plan) hint(at store.Position) {
	p.from = p.from.Min(at)
	p.next = min(p.next, at.Wake)
}

// swept notes the answer of a sweep.
func (p *plan) swept(first store.Position, now store.Time) {
	p.hint(first)
	p.lookBy = now + lookAgain
}

// begin returns the cursor for a claim, and forgets all that the claim will
// find out. Hints that come while it runs are kept, as it may not see their rows.
func (p *plan) begin() store.Position {
	from := p.from
	p.from, p.next = store.Nowhere, store.Never
	return from
}

// failed notes that the claim which began at from must be made again.
func (p *plan) failed(from store.Position) {
	p.hint(from)
	p.next = store.Beginning
}

// drained notes a claim that took every due row.
func (p *plan) drained(now, next store.Time) {
	p.from = p.from.Min(store.Position{Wake: now})
	p.next = min(p.next, next)
	p.lookBy = now + lookAgain
}

// filled notes a claim that reached its limit at the row last.
func (p *plan) filled(last store.Position) { p.hint(last) }

// clock maps the database's clock onto this node's monotonic one. It only
// chooses when to ask: a claim that is sent too soon finds nothing, and its
// answer corrects the mapping.
type clock struct {
	known bool
	// A statement that is sent at local reads this time or a later one.
	local    time.Time
	database store.Time
}

// observe takes in a statement that read the time now between sent and received.
func (c *clock) observe(sent, received time.Time, now store.Time) {
	switch {
	case !c.known || now < c.at(sent):
		// The statement got there sooner than any before it, or the database's clock fell behind.
		*c = clock{known: true, local: sent, database: now}
	case now > c.at(received):
		// The database's clock ran ahead.
		*c = clock{known: true, local: received, database: now}
	}
}

func (c *clock) at(local time.Time) store.Time {
	return c.database + store.Time(local.Sub(c.local)/time.Microsecond)
}

// until returns how long after local to send a statement, so that it reads the
// time t. The result is at most a minute, and 0 if t has passed.
func (c *clock) until(t store.Time, local time.Time) time.Duration {
	now := c.at(local)
	if !c.known || t <= now {
		return 0
	}
	return time.Duration(min(t, now+store.Micros(time.Minute))-now) * time.Microsecond
}
