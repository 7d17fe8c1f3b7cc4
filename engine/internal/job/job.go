// Package job lets the packages on top of engine arm timers that call a method,
// and that inspect reports under the user's function instead of that method.
package job

import (
	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/internal/node"
)

// Job is what such a timer calls.
type Job = node.Job

// Init is e.InitTimer(t, (*j).Fire). j points to a field beside t, which must
// not change afterwards.
func Init(e *engine.Engine, t *engine.Timer, j *Job) { e.InitTimer(t, (*j).Fire) }
