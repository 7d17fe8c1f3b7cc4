package workload

import (
	"time"

	"github.com/punctual/punctual/bench/internal/peer"
)

// callsPerClockRead is how many calls of ResetAt share one reading of the clock.
const callsPerClockRead = 64

// spacing is how many timers a lane makes so as to reuse the middle one. Two lanes'
// timers would otherwise share a cache line in some runs, which triples any peer's time.
const spacing = 33

func reuse(r *run, p peer.Funcs) error {
	c := r.crew()
	_, finish := r.standBy(p, c)
	defer finish()
	own := make([]peer.Timer, spacing*len(c))
	c.armFar(p, own, r.stray)
	r.measureRate(c, func(l *lane) func() {
		t := own[l.id*spacing+spacing/2]
		return func() {
			for range batch {
				l.stopped(t.Stop())
				l.stopped(t.Reset(l.far()))
			}
			l.armed += batch
		}
	})
	c.stopAll(own)
	return nil
}

// rotation deals out a lane's timers in turn, a batch at a time.
type rotation[T any] struct {
	timers []T // the lane's timers, repeated to one batch more than their number
	next   int
	_      [128]byte // written by its lane, so kept off other lanes' cache lines
}

func newRotation[T any](own []peer.Timer) *rotation[T] {
	timers := make([]T, len(own)+batch)
	for i := range timers {
		timers[i] = own[i%len(own)].(T)
	}
	return &rotation[T]{timers: timers}
}

func (o *rotation[T]) deal() []T {
	part := o.timers[o.next:][:batch]
	o.next = (o.next + batch) % (len(o.timers) - batch)
	return part
}

// resetInTurn returns the step of the keep-alive workload.
func resetInTurn(l *lane, own []peer.Timer) func() {
	turn := newRotation[peer.Timer](own)
	return func() {
		for _, t := range turn.deal() {
			l.stopped(t.Reset(farthestFar))
		}
		l.armed += batch
	}
}

// resetAtInTurn is resetInTurn with ResetAt, for a peer that has it.
func resetAtInTurn(l *lane, own []peer.Timer) func() {
	if _, ok := own[0].(peer.AbsoluteTimer); !ok {
		return resetInTurn(l, own)
	}
	turn := newRotation[peer.AbsoluteTimer](own)
	return func() {
		for part := turn.deal(); len(part) > 0; part = part[callsPerClockRead:] {
			at := time.Now().Add(farthestFar)
			for _, t := range part[:callsPerClockRead] {
				l.stopped(t.ResetAt(at))
			}
		}
		l.armed += batch
	}
}

// keepAlive has each lane move its share of the pending timers later.
func keepAlive(newStep func(*lane, []peer.Timer) func()) driver {
	return needs(func(r *run, p peer.Funcs) error {
		c := r.crew()
		timers, finish := r.standBy(p, c)
		defer finish()
		r.measureRate(c, func(l *lane) func() {
			from, to := c.share(l, len(timers))
			return newStep(l, timers[from:to])
		})
		return nil
	})
}

func keepAliveCold(r *run, p peer.Funcs) error {
	c := r.crew()
	timers, finish := r.standBy(p, c)
	defer finish()
	r.measureRate(c, func(l *lane) func() {
		return func() {
			for range batch {
				l.stopped(timers[l.below(uint64(len(timers)))].Reset(farthestFar))
			}
			l.armed += batch
		}
	})
	return nil
}
