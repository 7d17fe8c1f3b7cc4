// Package census counts an engine's pending timers by where they came from.
package census

import (
	"time"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/internal/inside"
	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/shard"
)

// Kind is what a timer does when it fires.
type Kind uint8

// The kinds.
const (
	Callback Kind = iota
	Channel
	Ticker
	Sleep
	Context
)

func (k Kind) String() string {
	return [...]string{"callback", "channel", "ticker", "sleep", "context"}[k]
}

// Group is the pending timers of one origin.
type Group struct {
	Kind Kind
	// Func is the entry address of the user's function, or for a ticker the return
	// address in the function that made it. Otherwise it is 0.
	Func  uintptr
	Count int
	Next  time.Time // the earliest deadline
}

type origin struct {
	kind Kind
	pc   uintptr
}

func originOf(s shard.Sighting) origin {
	switch s.Kind {
	case node.Func:
		return origin{Callback, s.Action.Entry()}
	case node.Method:
		return origin{Callback, (*node.Pointer[node.Job](s.Action)).Callback()}
	case node.Ticker:
		return origin{Ticker, node.Pointer[node.Tick](s.Action).Maker}
	case node.Sleep:
		return origin{kind: Sleep}
	case node.Context:
		return origin{kind: Context}
	}
	return origin{kind: Channel}
}

// Pending returns the groups, in no particular order. It locks each shard for a few
// hundred timers at a time, so counts may be off by what changed meanwhile.
func Pending(e *engine.Engine) (groups []Group) {
	g := inside.Group(e)
	if g == nil {
		return nil
	}
	var earliest []int64 // of each of groups
	index := map[origin]int{}
	for timer := range g.All() {
		o := originOf(timer)
		i, seen := index[o]
		if !seen {
			i, index[o] = len(groups), len(groups)
			groups, earliest = append(groups, Group{Kind: o.kind, Func: o.pc}), append(earliest, timer.Deadline)
		}
		groups[i].Count++
		earliest[i] = min(earliest[i], timer.Deadline)
	}
	for i, deadline := range earliest {
		groups[i].Next = g.Clock().Time(deadline)
	}
	return groups
}

// Slow is a run of a callback that took over a millisecond.
type Slow struct {
	Func uintptr   // the entry address of the user's function
	At   time.Time // when it began
	Took time.Duration
}

// SlowCallbacks returns the last 32, the newest first. A run is seen once it has
// returned, and only if it was among those whose lateness Stats measures.
func SlowCallbacks(e *engine.Engine) (slow []Slow) {
	if g := inside.Group(e); g != nil {
		for _, c := range g.SlowCalls() {
			slow = append(slow, Slow{c.Func, g.Clock().Time(c.Start), time.Duration(c.Took)})
		}
	}
	return slow
}
