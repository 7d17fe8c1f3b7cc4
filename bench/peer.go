package bench

import "time"

// Peer is a timer library to measure.
type Peer struct {
	// Name is what --peers and reports call it: up to 200 ASCII letters, digits,
	// '-', '_' and '.'. Names ignore case, and must differ from the built-in
	// ones.
	Name string
	// Open starts the library. It is called in the process of each sample, and
	// once beforehand to see what the library implements.
	Open func() (Library, error)
}

// Library is a started peer. All methods, of it and of what it returns, may be
// called from many goroutines at once.
type Library interface {
	// Close releases the library, with its keyed timers and queues. It need not
	// wait for callbacks, and may be called twice.
	Close()
}

// Funcs is a [Library] with callback timers, which most workloads need.
type Funcs interface {
	// AfterFunc arms a timer as [time.AfterFunc] does. Return the library's own
	// timer if it fits: a wrapper would be measured too.
	AfterFunc(d time.Duration, f func()) Timer
}

// Timer is an armed timer. Its methods return what those of [time.Timer] do;
// the harness finds lost and doubled timers from those results.
type Timer = interface {
	Stop() bool
	Reset(d time.Duration) bool
}

// Keys is a [Library] with timers that are set and cancelled by key.
type Keys interface {
	// NewKeyed returns an empty set that calls onExpire for each key that is due.
	NewKeyed(onExpire func(key int)) (Keyed, error)
}

// Keyed is a set of timers. Set arms a key that is not pending, and Cancel
// reports whether it kept a key from expiring. A library that cannot tell
// returns true: the harness knows which keys have expired.
type Keyed = interface {
	Set(key int, d time.Duration)
	Cancel(key int) bool
}

// Queues is a [Library] with a blocking delay queue.
type Queues interface {
	// NewQueue returns an empty queue.
	NewQueue() (Queue, error)
}

// Queue is a delay queue of distinct numbers. Take waits for an item that is
// due, and returns false once the library is closed.
type Queue = interface {
	Offer(item int, d time.Duration)
	Take() (item int, ok bool)
}
