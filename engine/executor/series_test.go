package executor

import (
	"testing"
	"time"

	kit "github.com/punctual/punctual/engine/internal/testkit"
)

// A run ends before its planned time only if the wall clock was set back, which
// no test can do. Given now, Next would plan the same run again.
func TestNextIsNotGivenATimeBeforeTheLastRun(t *testing.T) {
	planned := time.Now().Add(24 * time.Hour).Round(0)
	s := series{Plan: Plan{Next: func(after time.Time) time.Time { return after.Add(time.Minute) }}, runs: new(1)}
	o := outcome{Run: Run{Planned: planned}}
	kit.Equal(t, "error", s.follow(new(Executor), &o), nil)
	kit.Equal(t, "the next run", []any{o.next, o.more}, []any{planned.Add(time.Minute), true})
}
