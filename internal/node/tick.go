package node

import (
	"runtime"
	"time"
	"unsafe"
)

// Tick is the action of a Ticker.
//
// It holds its channel as an integer, which the collector does not follow, so the
// channel becomes unreachable once the program has dropped it. A finalizer then
// calls Detach, and the channel's memory stays valid until that has returned.
//
// A weak pointer would not do. Reading one during a collection keeps its target
// alive, so a ticker whose period is shorter than a collection would never go.
type Tick struct {
	Maker uintptr // the return address of the call that made the ticker; never changes

	// Guarded by the shard's lock.
	Period  time.Duration
	channel uintptr
}

// Attach makes c the ticker's channel, and has dropped called, on the runtime's
// goroutine for finalizers, once c is unreachable. dropped must call Detach.
func (t *Tick) Attach(c chan time.Time, dropped func()) {
	object := ChanAction(c).word
	t.channel = uintptr(object)
	runtime.SetFinalizer((*uintptr)(object), func(*uintptr) { dropped() })
}

// Detach forgets the channel.
func (t *Tick) Detach() { t.channel = 0 }

// Chan returns the channel, or nil after Detach. The result must not be used once
// the shard's lock is released.
func (t *Tick) Chan() chan time.Time { return *(*chan time.Time)(unsafe.Pointer(&t.channel)) }
