package delayqueue

import (
	"testing"
	"time"

	kit "github.com/punctual/punctual/engine/internal/testkit"
	"github.com/punctual/punctual/engine/internal/timeline"
	"github.com/punctual/punctual/internal/clock"
)

// A lost Reset is too rare to wait for, so this checks that no sleep depends on one.
func TestRuntimeTimerIsNeverResetToMuchEarlier(t *testing.T) {
	kit.Bubble(t, func(t *testing.T) {
		a := runtimeAlarm{line: timeline.New()}
		woken := make(chan struct{})
		close(woken)
		reused := func(at time.Duration) bool {
			before := a.timer
			a.sleep(clock.Real, int64(at), woken, nil)
			return a.timer == before
		}
		reused(time.Second)
		kit.Equal(t, "later", reused(time.Hour), true)
		kit.Equal(t, "a small cut", reused(time.Hour-1500*time.Microsecond), true)
		kit.Equal(t, "small cuts that add up", reused(time.Hour-3*time.Millisecond), false)
		kit.Equal(t, "a large cut", reused(time.Second), false)
	})
}
