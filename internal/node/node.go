// Package node defines the 24 bytes that a shard knows of a timer: its action,
// its deadline word, its position, and a tag that names its kind and shard.
//
// # States
//
// The deadline word is the state. It is 0 while the timer is idle (new, stopped
// or fired), and the deadline while it is pending.
//
//	idle    -> pending   Prepare, SetDeadline or wheel.Add   shard's lock held
//	pending -> idle      Claim                               shard's lock held
//	pending -> pending   Postpone, to later only             no lock
//
// Postpone leaves the timer filed under its old deadline, so a timer is always
// filed at or before its deadline. Whoever holds the lock claims a timer before
// it acts, and goes by the deadline that Claim returns: a Postpone either came
// first and is seen, or finds 0 and falls back to the lock. A leader that claims
// a timer which is not due after all files it again, so without the lock a 0
// proves nothing.
//
// Most timers are never postponed, and an atomic write costs as much as a lock. So
// the deadline word belongs to the shard's lock alone, and is written plainly, until
// the first postponement takes that lock and calls AllowPostpone.
//
// # Who may touch what
//
// The position belongs to the shard's lock. The tag may be loaded by anyone;
// its shard changes only while the timer is idle, under the old shard's lock.
// The action, kind and clock are written only while nobody else uses the timer.
package node

import (
	"sync/atomic"

	"github.com/punctual/punctual/internal/invariant"
	"github.com/punctual/punctual/internal/link"
)

// Node is a timer. It is laid out as a heap.Entry and a wheel.Entry of Action.
type Node struct {
	Value Action // first, so that the collector can stop scanning after it
	links link.Links
}

// Init prepares an idle timer that nobody else is using.
func (n *Node) Init(tag Tag, a Action) {
	n.Value = a
	n.SetTag(tag)
}

// Prepare makes a timer pending that no other goroutine can reach yet, and so
// needs no atomic store.
func (n *Node) Prepare(tag Tag, when int64) { n.links.Tag, n.links.When = uint32(tag), when }

// Tag returns the timer's tag.
func (n *Node) Tag() Tag { return Tag(atomic.LoadUint32(&n.links.Tag)) }

// SetTag gives an idle timer its shard.
func (n *Node) SetTag(tag Tag) { atomic.StoreUint32(&n.links.Tag, uint32(tag)) }

// Pos points to the timer's position in whatever holds it, which is 0 for none.
func (n *Node) Pos() *uint32 { return &n.links.Pos }

// Deadline returns the deadline, or 0 if the timer is idle.
func (n *Node) Deadline() int64 { return atomic.LoadInt64(&n.links.When) }

// SetDeadline makes an idle timer pending.
func (n *Node) SetDeadline(when int64) {
	if n.Tag().MayPostpone() {
		atomic.StoreInt64(&n.links.When, when)
	} else {
		n.links.When = when
	}
}

// AllowPostpone lets anyone call Postpone from now on.
func (n *Node) AllowPostpone() { n.SetTag(n.Tag() | postponeBit) }

// Claim makes the timer idle, and returns the deadline it had, or 0.
func (n *Node) Claim() (when int64) {
	invariant.Yield()
	if n.Tag().MayPostpone() {
		when = atomic.SwapInt64(&n.links.When, 0)
	} else {
		when, n.links.When = n.links.When, 0
	}
	invariant.Yield()
	return when
}

// Postpone moves a pending timer's deadline to when, without a lock. It fails
// if the timer is idle or claimed, or if when is earlier than its deadline.
func (n *Node) Postpone(when int64) bool {
	old := n.Deadline()
	if old == 0 || when < old {
		return false
	}
	invariant.Yield()
	return atomic.CompareAndSwapInt64(&n.links.When, old, when)
}
