package workload

import (
	"time"

	"github.com/punctual/punctual/bench/internal/peer"
)

func channelNew(r *run, p peer.Channels) error {
	c := r.crew()
	r.measureRate(c, func(l *lane) func() {
		return func() {
			for range batch {
				t, _ := p.NewTimer(l.far())
				l.stopped(t.Stop())
			}
			l.armed += batch
		}
	})
	r.settle(c)
	return nil
}

// channelSelect is a loop that guards each receive with one reused timer, and
// always finds a message waiting.
func channelSelect(r *run, p peer.Channels) error {
	c := r.crew()
	r.measureRate(c, func(l *lane) func() {
		type parts struct {
			timer    peer.Timer
			timeout  <-chan time.Time
			messages chan struct{}
		}
		all := make([]parts, spacing)
		for i := range all {
			t, timeout := p.NewTimer(l.far())
			l.armed++
			l.stopped(t.Stop())
			all[i] = parts{t, timeout, make(chan struct{}, 1)}
		}
		t, timeout, messages := all[spacing/2].timer, all[spacing/2].timeout, all[spacing/2].messages
		return func() {
			for range batch {
				messages <- struct{}{}
				l.stopped(t.Reset(l.far()))
				select {
				case <-messages:
				case <-timeout:
					r.stray()
					<-messages
				}
				l.stopped(t.Stop())
			}
			l.armed += batch
		}
	})
	r.settle(c)
	return nil
}
