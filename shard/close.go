package shard

import (
	"time"

	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/shard/internal/planner"
)

// close lets go of every timer, so that a closed engine keeps nothing alive. They
// stay pending, except those of sleeps and contexts, which the runtime's timers end.
func (s *shard) close() {
	mu := s.mu.Preemptible()
	mu.Lock()
	defer mu.Unlock()
	for n := range s.store.All() {
		*n.Pos() = 0
		switch n.Tag().Kind() {
		case node.Sleep:
			n.Claim()
			send(n.Value.Chan(), time.Time{}) // the sleeper finds that it is early
		case node.Context:
			n.Claim()
		case node.Ticker:
			node.Pointer[node.Tick](n.Value).StopRelayed()
			s.frozen++
		default:
			s.frozen++
		}
	}
	s.store = nil
	s.publishLocked(planner.Nothing())
}
