//go:build !portable

package executor

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	kit "github.com/punctual/punctual/engine/internal/testkit"
)

// No test may set the machine's clock, so an expiry stands in for a step: the
// kernel ends the same read for both.
func TestTimerfdWakesTheWatchAndEndsWithItsContext(t *testing.T) {
	for timeout, checks := range map[time.Duration]int{time.Millisecond: 5, stepTimeout: 1} {
		ctx, cancel := context.WithCancel(t.Context())
		made := 0
		err := awaitSteps(ctx, timeout, func() {
			if made++; made == checks {
				time.AfterFunc(20*time.Millisecond, cancel)
			}
		})
		cancel()
		kit.Equal(t, "ended by the context", errors.Is(err, os.ErrDeadlineExceeded), true)
		if made < checks || timeout == stepTimeout && made > 3 { // the machine's clock may really step
			t.Errorf("with a timeout of %v there were %d checks, want %d", timeout, made, checks)
		}
	}
}
