package workload

import (
	"math/bits"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/punctual/punctual/bench/internal/ledger"
	"github.com/punctual/punctual/bench/internal/peer"
)

// Far timers are armed between these delays, and so never come due in a run.
const (
	nearestFar  = 10 * time.Minute
	farthestFar = 70 * time.Minute
)

// dice is a linear congruential generator. It inlines to two multiplications,
// where math/rand would be a tenth of the operations being measured.
type dice uint64

func (r *run) dice(stream int) dice { return dice(rand.NewPCG(r.seed, uint64(stream)).Uint64()) }

// below returns a number from 0 to n-1, taken from the state's high bits.
func (d *dice) below(n uint64) uint64 {
	*d = *d*6364136223846793005 + 1442695040888963407
	hi, _ := bits.Mul64(uint64(*d), n)
	return hi
}

func (d *dice) within(span time.Duration) time.Duration { return time.Duration(d.below(uint64(span))) }

func (d *dice) far() time.Duration { return nearestFar + d.within(farthestFar-nearestFar) }

// lane is one goroutine's dice and its account of far timers. Only that
// goroutine touches it until settle.
type lane struct {
	dice
	id              int
	armed, canceled int64
	_               [128]byte // keeps lanes off each other's cache lines
}

// stopped accounts for the result of a Stop, a Reset or a Cancel.
func (l *lane) stopped(wasPending bool) {
	if wasPending {
		l.canceled++
	}
}

// crew is the lanes of a run, one for each of its goroutines.
type crew []*lane

func (r *run) crew() crew {
	c := make(crew, r.Goroutines)
	for i := range c {
		c[i] = &lane{dice: r.dice(i), id: i}
	}
	return c
}

// each runs work on every lane at once, and waits.
func (c crew) each(work func(*lane)) {
	var wg sync.WaitGroup
	for _, l := range c {
		wg.Go(func() { work(l) })
	}
	wg.Wait()
}

// share returns the lane's part of the indices below n.
func (c crew) share(l *lane, n int) (from, to int) {
	edge := func(i int) int { return int(int64(n) * int64(i) / int64(len(c))) }
	return edge(l.id), edge(l.id + 1)
}

// split calls visit for every index below n, each lane taking its share.
func (c crew) split(n int, visit func(l *lane, i int)) {
	c.each(func(l *lane) {
		for i, to := c.share(l, n); i < to; i++ {
			visit(l, i)
		}
	})
}

// armFar fills timers with far timers that run f.
func (c crew) armFar(p peer.Funcs, timers []peer.Timer, f func()) {
	c.split(len(timers), func(l *lane, i int) {
		timers[i] = p.AfterFunc(l.far(), f)
		l.armed++
	})
}

func (c crew) stopAll(timers []peer.Timer) {
	c.split(len(timers), func(l *lane, i int) { l.stopped(timers[i].Stop()) })
}

// stray is the callback of every far timer.
func (r *run) stray() { r.strays.Add(1) }

// standBy arms the run's Pending far timers. Calling finish stops them and
// settles the crew's account.
func (r *run) standBy(p peer.Funcs, c crew) (timers []peer.Timer, finish func()) {
	timers = make([]peer.Timer, r.Pending)
	c.armFar(p, timers, r.stray)
	return timers, func() {
		c.stopAll(timers)
		r.settle(c)
	}
}

// settle closes the account of far timers, all of which have been stopped.
func (r *run) settle(c crew) {
	var armed, canceled int64
	for _, l := range c {
		armed += l.armed
		canceled += l.canceled
	}
	r.sample.Timers.Add(ledger.Far(armed, canceled, r.strays.Swap(0)))
}
