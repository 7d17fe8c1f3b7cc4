package node

import (
	"runtime"
	"time"
	"unsafe"
	"weak"
)

// Tick is the action of a Ticker.
//
// It holds its channel as an integer, which the collector does not follow, so the
// channel becomes unreachable once the program has dropped it. A finalizer then
// calls Detach, and the channel's memory stays valid until that has returned.
//
// A weak pointer would not do. Reading one during a collection keeps its target
// alive, so a ticker whose period is shorter than a collection would never go.
//
// A Tick may have no channel, and only wake the runtime for a ticker of the runtime's.
type Tick struct {
	Maker uintptr // the return address of the call that made the ticker; never changes

	relayed weak.Pointer[time.Ticker] // never changes once the ticker is armed

	// Guarded by the shard's lock.
	Period  time.Duration
	channel uintptr
	dropped bool
}

// Attach makes c the ticker's channel, and has dropped called, on the runtime's
// goroutine for finalizers, once c is unreachable. dropped must call Detach.
func (t *Tick) Attach(c chan time.Time, dropped func()) {
	object := ChanAction(c).word
	t.channel = uintptr(object)
	runtime.SetFinalizer((*uintptr)(object), func(*uintptr) { dropped() })
}

// Relay is Attach for a ticker of the runtime's, which sends the ticks itself.
func (t *Tick) Relay(ticker *time.Ticker, dropped func()) {
	t.relayed = weak.Make(ticker)
	runtime.AddCleanup(ticker, func(dropped func()) { dropped() }, dropped)
}

// StopRelayed stops the ticker that was given to Relay, if any. It may block.
func (t *Tick) StopRelayed() {
	if ticker := t.relayed.Value(); ticker != nil {
		ticker.Stop()
	}
}

// Detach forgets the channel.
func (t *Tick) Detach() { t.channel, t.dropped = 0, true }

// Dropped reports whether Detach has been called.
func (t *Tick) Dropped() bool { return t.dropped }

// Chan returns the channel, or nil if there is none. The result must not be used once
// the shard's lock is released.
func (t *Tick) Chan() chan time.Time { return *(*chan time.Time)(unsafe.Pointer(&t.channel)) }
