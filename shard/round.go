package shard

import (
	"sync"
	"time"

	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/internal/dispatch"
	"github.com/punctual/punctual/internal/invariant"
	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/shard/internal/planner"
	"github.com/punctual/punctual/shard/internal/store"
)

// tally is what a leader has done since it began to collect.
type tally struct {
	planner.Work
	posted bool // it has put callbacks in the queue
}

// scratch is a leader's space for one hold of a shard's lock. Between holds it
// refers to no timer.
type scratch struct {
	due   [dispatch.BatchSize]store.Due
	tasks [dispatch.BatchSize]dispatch.Task
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// collect is the work of a round. It fires one batch of due timers at most, from
// the shards that need a round by the time horizon. Each shard that has more than
// fits gets a leader of its own.
func (g *Group) collect(now, horizon int64, space *scratch) (t tally) {
	horizon = min(max(horizon, now), clock.Never-1)
	for _, s := range g.shards {
		if s.published().By() > horizon {
			continue
		}
		s.mu.Lock()
		behind := false
		if led := s.need == (planner.Need{}); !led {
			behind = s.collectLocked(now, horizon, space, &t)
		}
		s.mu.Unlock()
		invariant.Yield()
		if behind {
			t.Woke = true
			s.startLeader()
		}
	}
	t.Woke = t.Woke || t.posted && !g.elastic
	return t
}

func (s *shard) startLeader() {
	s.group.crew.Join()
	go s.lead()
}

// lead is one step of a shard's own leader. It collects a batch, starts its
// successor or hands the shard back to the waker, and then works on the batch. So a
// burst is collected and run on as many processors as it has shards.
func (s *shard) lead() {
	g := s.group
	defer g.crew.Leave()
	var t tally
	space, now := scratches.Get().(*scratch), g.clock.Now()
	s.mu.Lock()
	behind := s.collectLocked(now, now, space, &t)
	s.mu.Unlock()
	s.hastenIf(!behind)
	scratches.Put(space)
	if behind {
		s.startLeader()
		g.queue.Relay()
	} else {
		g.queue.Work()
	}
}

// collectLocked fires as many due timers as the batch of t has room for, and
// publishes the shard's need. If it is still behind, the caller must start a leader.
func (s *shard) collectLocked(now, horizon int64, space *scratch, t *tally) (behind bool) {
	if s.store == nil {
		return false
	}
	s.collecting.Store(true)
	defer s.collecting.Store(false)
	due := s.store.Collect(now, horizon, space.due[:0], dispatch.BatchSize-t.Fired)
	s.fireLocked(due, now, space, t)
	clear(due)

	var need planner.Need
	need.Short, need.Long, need.First = s.store.Next()
	if behind = need.By() <= now; behind {
		s.publishLocked(planner.Nothing())
		s.need = planner.Need{}
	} else {
		s.publishLocked(need)
	}
	return behind
}

// fireLocked fires timers that are claimed and due. Their callbacks go into the
// queue under the shard's lock, which keeps them in order and ahead of a Close.
func (s *shard) fireLocked(due []store.Due, now int64, space *scratch, t *tally) {
	s.fired += uint64(len(due))
	t.Fired += len(due)
	tasks := space.tasks[:0]
	var wall time.Time // what the channels get
	for _, d := range due {
		n, kind := d.Node, d.Node.Tag().Kind()
		if kind == node.Func || kind == node.Method {
			tasks = append(tasks, dispatch.Task{Action: n.Value, Deadline: d.When, Method: kind == node.Method})
			continue
		}
		if t.Woke = true; wall.IsZero() {
			wall = time.Now()
		}
		s.lateness.Record(now - d.When)
		switch kind {
		case node.Chan, node.Sleep:
			send(n.Value.Chan(), wall)
		case node.Ticker:
			tick := node.Pointer[node.Tick](n.Value)
			send(tick.Chan(), wall)
			next := clock.NextTick(d.When, now, tick.Period)
			n.SetDeadline(next)
			s.addLocked(n, next, int64(tick.Period))
		}
	}
	if len(tasks) > 0 {
		for _, task := range tasks {
			task.Action.Fetch()
		}
		s.group.queue.Post(tasks)
		t.posted = true
		clear(tasks)
	}
}

func send(c chan time.Time, value time.Time) {
	select {
	case c <- value:
	default: // a ticker's reader is slow
	}
}
