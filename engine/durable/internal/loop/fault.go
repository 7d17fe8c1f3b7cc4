package loop

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/punctual/punctual/engine/durable/internal/nodeclock"
)

const (
	// The pause after a statement has failed doubles between these two. The
	// second bounds how long the end of an outage goes unnoticed.
	firstPause = 10 * time.Millisecond
	lastPause  = 400 * time.Millisecond

	// firstTimeout is how long a statement may take before its connection is
	// taken for dead.
	firstTimeout = 10 * time.Second

	// faultLogPeriod keeps an outage from flooding the log.
	faultLogPeriod = 10 * time.Second
)

// attempts paces the repeats of one kind of statement. It has no clock and no lock.
type attempts struct {
	pause time.Duration
	extra time.Duration // added to firstTimeout, so that a statement that is only slow ends at last
}

func (a *attempts) timeout() time.Duration { return firstTimeout + a.extra }

// failed returns the pause before the next try.
func (a *attempts) failed(err error) time.Duration {
	if errors.Is(err, context.DeadlineExceeded) {
		a.extra += firstTimeout
	}
	a.pause = min(max(2*a.pause, firstPause), lastPause)
	return a.pause
}

func (a *attempts) succeeded(took time.Duration) { *a = attempts{extra: took} }

// faultLog reports the database's faults. Any goroutine but the loop may use it.
type faultLog struct {
	log *slog.Logger

	mu   sync.Mutex
	last map[string]time.Time // by action
}

// report logs err, unless it is nil, or ctx has ended and so explains it.
func (f *faultLog) report(ctx context.Context, action string, err error) {
	if err != nil && ctx.Err() == nil && f.due(action) {
		f.log.Warn("durable: could not "+action+"; trying again", "error", err)
	}
}

func (f *faultLog) due(action string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := nodeclock.Now()
	if now.Sub(f.last[action]) < faultLogPeriod {
		return false
	}
	if f.last == nil {
		f.last = map[string]time.Time{}
	}
	f.last[action] = now
	return true
}
