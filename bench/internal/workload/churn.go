package workload

import (
	"sync"

	"github.com/punctual/punctual/bench/internal/peer"
)

// inFlight is how many operations later a churned timer is stopped.
const inFlight = 4096

// churn stops and replaces timers, which are far unless the run has a Delay.
func churn(r *run, p peer.Funcs) error {
	c, f := r.crew(), r.stray
	_, finish := r.standBy(p, c)
	defer finish()
	nearest, span := nearestFar, farthestFar-nearestFar
	if r.Delay > 0 {
		nearest, span = r.Delay, 0
	}
	rings := make([]peer.Timer, inFlight*len(c))
	c.armFar(p, rings, f)
	r.measureRate(c, func(l *lane) func() {
		ring := rings[l.id*inFlight:][:inFlight]
		return func() {
			part := ring[l.armed%inFlight/batch*batch:][:batch]
			for i, t := range part {
				l.stopped(t.Stop())
				part[i] = p.AfterFunc(nearest+l.within(span), f)
			}
			l.armed += batch
		}
	})
	c.stopAll(rings)
	return nil
}

// skew is churn in which one goroutine arms and all the others stop. Timers
// change hands a batch at a time, to keep the channel out of the figure.
func skew(r *run, p peer.Funcs) error {
	r.Goroutines = max(r.Goroutines, 2)
	c, f := r.crew(), r.stray
	armer, stoppers := c[:1], c[1:]
	standing := make([]peer.Timer, r.Pending)
	armer.armFar(p, standing, f)

	const batches = inFlight / batch
	empty, full := make(chan []peer.Timer, batches), make(chan []peer.Timer, batches)
	for range batches {
		empty <- make([]peer.Timer, batch)
	}
	var stopping sync.WaitGroup
	for _, l := range stoppers {
		stopping.Go(func() {
			for timers := range full {
				for _, t := range timers {
					l.stopped(t.Stop())
				}
				empty <- timers
			}
		})
	}
	r.measureRate(armer, func(l *lane) func() {
		return func() {
			timers := <-empty
			for i := range timers {
				timers[i] = p.AfterFunc(l.far(), f)
			}
			l.armed += batch
			full <- timers
		}
	})
	close(full)
	stopping.Wait()
	c.stopAll(standing)
	r.settle(c)
	return nil
}
