package workload

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

const (
	// pairsPerProcessor leaves no processor idle while one pair waits.
	pairsPerProcessor = 2
	bufferBytes       = 16 << 10
)

// neighbours are goroutines that keep the processors from the timers.
type neighbours struct {
	sync.WaitGroup
	stopped atomic.Bool
}

func (n *neighbours) stop() {
	n.stopped.Store(true)
	n.Wait()
}

// garbage is what a busy goroutine allocates. The pointer makes the collector
// scan it.
type garbage struct {
	self  *garbage
	words [31]uint64
}

// busy measures lateness while every processor has a goroutine that computes and
// allocates, never blocks, and keeps a few megabytes alive.
func busy(r *run, p peer.Funcs) error {
	book, start := r.armRate(p)
	var others neighbours
	defer others.stop()
	for range runtime.GOMAXPROCS(0) {
		others.Go(func() {
			var d dice
			live := make([]*garbage, 1<<14)
			for !others.stopped.Load() {
				g := new(garbage)
				g.self = g
				for i := range 16 * len(g.words) {
					g.words[i%len(g.words)] += d.below(1 << 32)
				}
				live[d.below(uint64(len(live)))] = g
			}
		})
	}
	r.watchLateness(book, start, nothing)
	return nil
}

// busySwitching measures lateness beside pairs of goroutines that pass fresh
// buffers over unbuffered channels, and how many buffers those get through.
func busySwitching(r *run, p peer.Funcs) error {
	book, start := r.armRate(p)
	var others neighbours
	defer others.stop()
	passed := make(counts, pairsPerProcessor*runtime.GOMAXPROCS(0))
	for i := range passed {
		buffers := make(chan []byte)
		others.Go(func() {
			defer close(buffers)
			for !others.stopped.Load() {
				buffers <- make([]byte, bufferBytes)
			}
		})
		others.Go(func() {
			for range buffers {
				passed[i].Add(1)
			}
		})
	}
	r.metric("work", record.PerSecond, record.Higher, r.watchLateness(book, start, passed.total))
	return nil
}
