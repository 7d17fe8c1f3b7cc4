package engine

import (
	"time"

	"github.com/punctual/punctual/engine/internal/inside"
	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/shard"
)

func init() {
	inside.Group = func(e any) *shard.Group {
		g := e.(*Engine).group.Load()
		if g == nil {
			e.(*Engine).mustBeDefault()
		}
		return g
	}
	inside.InitJob = func(e, t any, j *node.Job) {
		t.(*Timer).init(e.(*Engine).groupToInit(), node.Method, node.PointerAction(j))
	}
	inside.InitJobOn = func(e any, c clock.Clock, t any, j *node.Job) {
		t.(*Timer).init(e.(*Engine).groupOn(c), node.Method, node.PointerAction(j))
	}
	inside.StartJob = func(e any, c clock.Clock, timer any, j *node.Job, when, now int64) {
		t, g := timer.(*Timer), e.(*Engine).groupOn(c)
		if g == nil {
			t.borrow(time.AfterFunc(time.Duration(when-now), (*j).Fire), when)
			return
		}
		t.node.Value = node.PointerAction(j)
		g.Arm(&t.node, node.Method, when, now)
	}
	inside.Arm = func(t any, when, now int64) bool { return t.(*Timer).rearm(when, now) }
	inside.Postpone = func(t any, when int64) bool { return t.(*Timer).postpone(when) }
}
