//go:build !linux || portable

package executor

import (
	"context"
	"time"
)

// stepPoll is how often the wall clock is checked. It trades wake-ups against the
// promise of a minute.
const stepPoll = 30 * time.Second

// watchSteps calls check within stepPoll of each step of the wall clock and each
// suspend, until ctx ends.
func watchSteps(ctx context.Context, check func()) { pollSteps(ctx, stepPoll, check) }
