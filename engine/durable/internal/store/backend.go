// Package store is what the two kinds of database have in common: the contract
// that each fulfils with its own SQL, and the grouping of calls above it.
//
// A timer is one row. Its state follows from three columns:
//
//	Running   holder is set: an attempt owns the row until the time in lease
//	Dead      wake is NULL
//	Retrying  attempt is above 0
//	Pending   otherwise
//
// wake is the earliest time at which the row may be claimed. A claim leaves it
// alone, so that neither a claim nor a renewal changes an index. holder is a
// random number that each claim draws anew and that every replacement clears.
// An attempt changes its row only where holder still matches, so the outcome
// of an old attempt cannot touch a newer one, or a newer timer.
package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

// Format is the number of the tables' layout that this release writes.
const Format = 1

// CheckFormat returns an error unless this release can open the format found.
func CheckFormat(found int) error {
	if found < 1 || found > Format {
		return fmt.Errorf("the tables have format %d, and this release of punctual reads up to format %d; use the release that wrote them, or a later one", found, Format)
	}
	return nil
}

// ErrBlocked is wrapped by the error of a Write that gave up waiting for a
// row's lock. Such a Write has changed nothing.
var ErrBlocked = errors.New("another transaction holds a timer")

// Backend is the SQL of one kind of database. Any goroutine may call any
// method. A nil *Tx means a transaction of the method's own, which is on disk
// when the method returns nil.
type Backend interface {
	// Write applies w, all or nothing, and sets Result and Wake in its changes.
	Write(ctx context.Context, tx *Tx, w Write) (now Time, err error)
	Now(ctx context.Context, tx *Tx) (Time, error)
	Get(ctx context.Context, tx *Tx, queue, key string) (Row, bool, error)
	// List returns up to limit rows whose keys follow after, in the order of their bytes.
	List(ctx context.Context, tx *Tx, queue, after string, states StateSet, limit int) ([]Row, error)
	Count(ctx context.Context, tx *Tx, queue string) (Counts, error)

	// Claim begins an attempt on each of the first rows that are due and have
	// no live lease. It passes over rows that another transaction holds.
	// The end of wanted, which derives from ctx, stops it only while that is
	// sure to leave every row as it was.
	Claim(ctx, wanted context.Context, c Claim) (Claimed, error)
	// Sweep finds the first row without a live lease that is due within Horizon.
	Sweep(ctx context.Context, queue string) (first Position, now Time, err error)
	// Renew extends the leases that it can lock without waiting.
	Renew(ctx context.Context, queue string, holds []Hold, lease time.Duration) (Renewed, error)
	// Settle records outcomes. It returns the holders whose rows another
	// transaction had locked; an outcome whose row is gone counts as recorded.
	Settle(ctx context.Context, queue string, outcomes []Outcome) (locked []int64, now Time, err error)
	// Tidy forgets cancelled attempts whose leases ended long ago.
	Tidy(ctx context.Context) error

	// Announce tells other processes, if it can, of a near deadline. It does not block.
	Announce(queue string, wake Time)
	// Listen passes on what other processes announce, and returns by the end of ctx.
	Listen(ctx context.Context, hint func(queue string, wake Time), log *slog.Logger)

	Close() error
}

// Op is a kind of change.
type Op int

// The kinds of change, each with the result that it has where it takes effect.
const (
	Set    Op = iota // Applied
	Add              // Applied, or Absent if the key exists
	Series           // Applied
	Reset            // Applied, Started or Absent
	Cancel           // Applied, Started or Absent
	Revive           // Applied, or Absent if the key is not dead
)

// Result is what a change did. The first three are those of package durable.
type Result int

// The results.
const (
	Absent Result = iota
	Applied
	Started
	// Raced means that the row was deleted while the change waited for its
	// lock. The key may have been set again, so the change must be repeated.
	Raced
)

// Write is changes of one kind to one queue.
type Write struct {
	Op       Op
	Queue    string
	Changes  []Change      // sorted by key, each key once
	Patience time.Duration // the longest wait for a row's lock; 0: no limit
}

// Change is one key's part in a Write.
type Change struct {
	Key      string
	Value    string
	When     When
	Schedule string

	Result Result
	Wake   Time // when the timer may now be claimed; Never if the change made nothing due
}

// State is the state of a row. The values are those of package durable.
type State int

// The states.
const (
	Pending State = iota + 1
	Running
	Retrying
	Dead
)

// StateSet has the bit 1<<s for each State s in it.
type StateSet int

// Row is a timer as its user sees it.
type Row struct {
	Key       string
	Value     string
	Due       Time
	State     State
	Attempt   int
	LastError string
}

// Counts describes a queue at the time Now.
type Counts struct {
	Pending, Running, Retrying, Dead int

	Oldest Time // the earliest time at which a row could be claimed, or Never
	Now    Time
}

// Claim asks for due rows.
type Claim struct {
	Queue string
	From  Position // rows before it are not looked at
	Limit int
	Lease time.Duration
}

// Claimed is the answer to a Claim. Each lease lasts from Now.
type Claimed struct {
	Attempts []Attempt // in no order
	Now      Time
	Next     Time // the first wake after Now and within Horizon, or Never
	Missed   bool // a due row changed under the claim and was left, so claim again from the same position
}

// Attempt is a row that a claim has taken.
type Attempt struct {
	Row
	Holder   int64
	Wake     Time
	Excused  int    // earlier attempts that do not count against the policy
	Schedule string // "" unless the timer is a series
	Origin   Time   // a series' first occurrence
	Began    Time   // when the first attempt for this deadline was claimed
}

// Abandoned is the error that a claim records for an attempt whose lease ran out.
const Abandoned = "the attempt was cut short: its process died or lost its lease"

// Hold names an attempt's row.
type Hold struct {
	Key    string
	Holder int64
}

// Standing is what a renewal found of an attempt's row.
type Standing int

// The standings. Where several apply, the greatest counts.
const (
	Gone      Standing = iota // the row was replaced, or taken by another attempt
	Locked                    // the row is the attempt's, but could not be renewed now
	Extended                  // the lease was renewed
	Cancelled                 // Cancel removed the row
)

// Renewed is the answer to a renewal. Each extended lease lasts from Now or later.
type Renewed struct {
	Standings map[int64]Standing // by holder
	Now       Time
}

// Outcome is what becomes of a row after an attempt.
type Outcome struct {
	Hold
	State     State // Pending at a new deadline, Retrying, Dead, or 0 to delete the row
	When      When  // for Pending and Retrying
	Attempt   int
	Excused   int
	LastError string
}
