package loop

import (
	"fmt"
	"strings"
	"time"

	"github.com/punctual/punctual/engine/durable/internal/store"
	"github.com/punctual/punctual/engine/retry"
)

// The functions here decide what becomes of a row after an attempt. They have
// no clock and no lock. Their next is the following occurrence of a series,
// and Never for any other timer.

// succeeded deletes a timer, and moves a series on.
func succeeded(a *store.Attempt, next store.Time) store.Outcome {
	if next == store.Never {
		return store.Outcome{Hold: holdOf(a)}
	}
	return store.Outcome{Hold: holdOf(a), State: store.Pending, When: store.When{Time: next}}
}

// failed retries a timer for as long as the policy allows.
func failed(a *store.Attempt, next store.Time, err error, p retry.Policy) store.Outcome {
	wait, again := p.Next(a.Attempt-a.Excused, err)
	if !again {
		return exhausted(a, next, a.Attempt, errorText(err))
	}
	return store.Outcome{
		Hold: holdOf(a), State: store.Retrying, When: store.After(wait),
		Attempt: a.Attempt, Excused: a.Excused, LastError: errorText(err),
	}
}

// excused retries a timer after wait, and does not count the attempt against the policy.
func excused(a *store.Attempt, err error, wait time.Duration) store.Outcome {
	return store.Outcome{
		Hold: holdOf(a), State: store.Retrying, When: store.After(wait),
		Attempt: a.Attempt, Excused: a.Excused + 1, LastError: errorText(err),
	}
}

// exhausted makes a timer dead after its last attempt, and moves a series on.
func exhausted(a *store.Attempt, next store.Time, attempts int, lastError string) store.Outcome {
	if next == store.Never {
		return store.Outcome{Hold: holdOf(a), State: store.Dead, Attempt: attempts, Excused: a.Excused, LastError: lastError}
	}
	o := succeeded(a, next)
	o.LastError = lastError
	return o
}

// abandonedLast reports whether the attempt before a was cut short, and was the
// last that the policy allows. The handler must not be called for a then.
func abandonedLast(a *store.Attempt, p retry.Policy) bool {
	failures := a.Attempt - a.Excused - 1
	if failures == 0 || a.LastError != store.Abandoned {
		return false
	}
	_, again := p.Next(failures, errLeaseLost)
	return !again
}

func holdOf(a *store.Attempt) store.Hold { return store.Hold{Key: a.Key, Holder: a.Holder} }

const maxErrorBytes = 4000

// errorText returns err as text that both databases store.
func errorText(err error) string {
	text := fmt.Sprint(err) // unlike a call of Error, this survives a panic in that method
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
	if len(text) > maxErrorBytes {
		text = strings.ToValidUTF8(text[:maxErrorBytes], "") // drops a character that the cut has split
	}
	return text
}
