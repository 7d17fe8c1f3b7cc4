// Package inside lets the packages on top of engine reach what it does not export.
// Package engine fills in the variables. Their arguments are a *engine.Engine and a
// *engine.Timer, which cannot be named here without an import cycle: use packages
// job and census, which have the types.
package inside

import (
	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/internal/node"
	"github.com/punctual/punctual/shard"
)

var (
	// Group returns the engine's group, or nil for a default engine that has not started.
	Group func(engine any) *shard.Group
	// InitJob is InitTimer for a job.
	InitJob func(engine, timer any, j *node.Job)
	// InitJobOn is InitJob for a caller who lives on c and is about to arm the timer.
	InitJobOn func(engine any, c clock.Clock, timer any, j *node.Job)
	// StartJob is InitJobOn and Arm in one, for a zero timer.
	StartJob func(engine any, c clock.Clock, timer any, j *node.Job, when, now int64)
	// Arm is Reset for a caller who has read the timer's clock.
	Arm func(timer any, when, now int64) bool
	// Postpone is the part of ResetAt that takes no lock.
	Postpone func(timer any, when int64) bool
)
