package node

import "github.com/punctual/punctual/internal/clock"

// Kind says what a timer does when it fires, and so what its Action holds.
type Kind uint32

// The kinds.
const (
	Zero    Kind = iota // never initialised
	Foreign             // in no shard: the runtime keeps it
	Func                // hands a func() to a worker
	Method              // hands a *Job to a worker
	Chan                // sends the time on a channel
	Ticker              // sends the time on a *Tick's channel, and repeats
	Sleep               // sends on a channel, also when the engine is closed
	Context             // has no action: its round wakes the runtime for a context's own timer
)

// Tag packs into 32 bits a timer's Kind, whether it may be postponed, and three
// facts of its shard: whether it keeps order, its clock and its id. An id in place of
// a pointer is what lets a Timer fit the 32-byte size class.
type Tag uint32

const (
	kindMask    = 1<<3 - 1
	postponeBit = 1 << 3
	orderedBit  = 1 << 4
	clockShift  = 5
	shardShift  = 6
	// ShardIDs is the number of distinct shard ids.
	ShardIDs = 1 << (32 - shardShift)
)

// NewTag returns the tag of a shard, whose Kind is Zero.
func NewTag(c clock.Clock, ordered bool, shard uint32) Tag {
	tag := Tag(c)<<clockShift | Tag(shard)<<shardShift
	if ordered {
		tag |= orderedBit
	}
	return tag
}

// With returns a shard's tag with a kind.
func (t Tag) With(k Kind) Tag { return t | Tag(k) }

// MovedTo returns the timer's tag in the shard that has the tag shard.
func (t Tag) MovedTo(shard Tag) Tag { return shard | t&(kindMask|postponeBit) }

// Kind returns the timer's kind.
func (t Tag) Kind() Kind { return Kind(t & kindMask) }

// Ordered reports whether the shard fires equal deadlines in the order of arming.
func (t Tag) Ordered() bool { return t&orderedBit != 0 }

// CanAllowPostpone reports whether the timer is a Func or a Method of a shard that
// keeps no order. Any other always needs the lock: to take back a value that it
// sent, or to go behind the timers that have the same deadline.
func (t Tag) CanAllowPostpone() bool { return t&(kindMask|orderedBit)|1 == Tag(Method) }

// MayPostpone reports whether [Node.AllowPostpone] has been called.
func (t Tag) MayPostpone() bool { return t&postponeBit != 0 }

// Clock returns the clock that the timer's deadline is on.
func (t Tag) Clock() clock.Clock { return clock.Clock(t >> clockShift & 1) }

// Shard returns the id of the timer's shard.
func (t Tag) Shard() uint32 { return uint32(t >> shardShift) }
