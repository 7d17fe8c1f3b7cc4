package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

var (
	errOwn    = errors.New("own cause")
	errParent = errors.New("parent's cause")
	year9999  = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
)

type contextKey int

// ended checks every view of how a context ended; a nil err means it has not.
func ended(ctx context.Context, t *testing.T, err, cause error) {
	t.Helper()
	equal(t, "Err", ctx.Err(), err)
	equal(t, "Cause", context.Cause(ctx), cause)
	equal(t, "Done closed", ready(ctx.Done()), err != nil)
}

// awaitEnd waits until ctx has ended, and its children with it. Package context closes
// Done just before it ends them, under a lock that Cause takes.
func awaitEnd(ctx context.Context, t *testing.T) {
	t.Helper()
	await(t, ctx.Done(), "a context to end")
	_ = context.Cause(ctx)
}

// conformContexts runs f under a parent that can be cancelled and one that cannot.
func conformContexts(t *testing.T, f func(t *testing.T, c clock, parent context.Context)) {
	conform(t, waitSubjects, func(t *testing.T, c clock) {
		for _, parent := range []context.Context{context.Background(), t.Context()} {
			f(t, c, parent)
		}
	})
}

func TestContextExpiresAtItsDeadline(t *testing.T) {
	conformContexts(t, func(t *testing.T, c clock, parent context.Context) {
		for _, d := range delays {
			at := time.Now().Add(d)
			check := func(cause error) func(context.Context, context.CancelFunc) func() {
				return func(ctx context.Context, cancel context.CancelFunc) func() {
					got, ok := ctx.Deadline()
					equal(t, "Deadline is the one given", ok && got.Equal(at), true)
					equal(t, "Err at first", ctx.Err(), nil)
					return func() {
						ended(ctx, t, context.DeadlineExceeded, cause)
						cancel()
						ended(ctx, t, context.DeadlineExceeded, cause)
					}
				}
			}
			checks := []func(){
				check(context.DeadlineExceeded)(c.WithTimeout(parent, d)),
				check(context.DeadlineExceeded)(c.WithDeadline(parent, at)),
				check(context.DeadlineExceeded)(c.WithTimeoutCause(parent, d, nil)),
				check(errOwn)(c.WithTimeoutCause(parent, d, errOwn)),
				check(errOwn)(c.WithDeadlineCause(parent, at, errOwn)),
			}
			probe, cancel := c.WithTimeout(parent, d)
			pass(d - 1)
			ended(probe, t, nil, nil)
			pass(1)
			for _, f := range checks {
				f()
			}
			cancel()
		}
	})
}

func TestContextTellsWhatHappenedFirstHoweverLate(t *testing.T) {
	conformContexts(t, func(t *testing.T, c clock, root context.Context) {
		cancelled, cancel := c.WithTimeoutCause(root, time.Second, errOwn)
		cancel()
		expired, cancelLate := c.WithTimeoutCause(root, time.Second, errOwn)
		pass(time.Hour)
		cancelLate()
		ended(cancelled, t, context.Canceled, context.Canceled)
		ended(expired, t, context.DeadlineExceeded, errOwn)

		parent, cancelParent := context.WithCancelCause(root)
		under := func(d time.Duration, cause error) (context.Context, context.CancelFunc) {
			ctx, cancel := c.WithTimeoutCause(parent, d, cause)
			t.Cleanup(cancel)
			return ctx, cancel
		}
		withCause, _ := under(time.Second, errOwn)
		withoutCause, _ := under(time.Second, nil)
		byItself, cancelItself := under(time.Hour, errOwn)
		byParent, _ := under(time.Hour, errOwn)
		byBoth, cancelSecond := under(time.Hour, errOwn)
		cancelItself()
		pass(time.Minute)
		cancelParent(errParent)
		cancelSecond()
		pass(day)
		ended(withCause, t, context.DeadlineExceeded, errOwn)
		ended(withoutCause, t, context.DeadlineExceeded, context.DeadlineExceeded)
		ended(byItself, t, context.Canceled, context.Canceled)
		ended(byParent, t, context.Canceled, errParent)
		ended(byBoth, t, context.Canceled, errParent)
	})
}

func TestContextBornEnded(t *testing.T) {
	conformContexts(t, func(t *testing.T, c clock, root context.Context) {
		gone, cancelGone := context.WithCancelCause(root)
		cancelGone(errParent)
		for _, d := range dueNow {
			ctx, cancel := c.WithTimeoutCause(root, d, errOwn)
			ended(ctx, t, context.DeadlineExceeded, errOwn)
			cancel()
			ctx, cancel = c.WithTimeoutCause(gone, d, errOwn)
			ended(ctx, t, context.Canceled, errParent)
			cancel()
		}
		ctx, cancel := c.WithDeadline(root, time.Time{})
		cancel()
		ended(ctx, t, context.DeadlineExceeded, context.DeadlineExceeded)
		at, ok := ctx.Deadline()
		equal(t, "Deadline is the zero time", ok && at.IsZero(), true)
	})
}

func TestContextKeepsAnExtremeDeadlineAsGiven(t *testing.T) {
	conform(t, waitSubjects, func(t *testing.T, c clock) {
		zoned := year9999.In(time.FixedZone("east", 3600))
		far, cancelFar := c.WithDeadline(t.Context(), zoned)
		defer cancelFar()
		longest, cancelLongest := c.WithTimeout(t.Context(), math.MaxInt64)
		defer cancelLongest()
		at, _ := far.Deadline()
		equal(t, "Deadline", at, zoned)
		at, _ = longest.Deadline()
		equal(t, "time to the longest timeout", time.Until(at), math.MaxInt64)
		pass(100 * year)
		ended(far, t, nil, nil)
		ended(longest, t, nil, nil)
	})
}

func TestEarlierDeadlineOfTheParentWins(t *testing.T) {
	conformContexts(t, func(t *testing.T, c clock, root context.Context) {
		for _, maker := range []clock{c, standardClock(t)} {
			begin := time.Now()
			parent, cancelParent := maker.WithTimeoutCause(root, time.Second, errParent)
			ctx, cancel := c.WithTimeoutCause(parent, time.Hour, errOwn)
			at, _ := ctx.Deadline()
			equal(t, "Deadline", at.Sub(begin), time.Second)
			pass(time.Second)
			ended(ctx, t, context.DeadlineExceeded, errParent)
			cancel()
			cancelParent()
		}
	})
}

func TestDerivedStandardContextsEndTheSameWay(t *testing.T) {
	conformContexts(t, func(t *testing.T, c clock, root context.Context) {
		ctx, cancel := c.WithTimeoutCause(context.WithValue(root, contextKey(1), "above"), time.Second, errOwn)
		defer cancel()
		valued := context.WithValue(ctx, contextKey(2), "below")
		direct, cancelDirect := context.WithCancel(ctx)
		defer cancelDirect()
		wrapped, cancelWrapped := context.WithTimeout(valued, time.Hour)
		defer cancelWrapped()
		ran := newDiary()
		context.AfterFunc(ctx, ran.note)
		equal(t, "stop of an AfterFunc", context.AfterFunc(ctx, ran.note)(), true)
		pass(time.Second)
		ran.expect(t, time.Second)
		late, cancelLate := context.WithCancel(ctx)
		defer cancelLate()
		for _, derived := range []context.Context{ctx, valued, direct, wrapped, late} {
			ended(derived, t, context.DeadlineExceeded, errOwn)
			equal(t, "inherited value", derived.Value(contextKey(1)), "above")
			equal(t, "absent value", derived.Value(contextKey(3)), nil)
		}
		ended(context.WithoutCancel(ctx), t, nil, nil)
	})
}

func TestCancellingAChildLeavesTheParent(t *testing.T) {
	conformContexts(t, func(t *testing.T, c clock, root context.Context) {
		parent, cancelParent := c.WithTimeout(root, time.Hour)
		defer cancelParent()
		ctx, cancel := c.WithTimeout(parent, time.Minute)
		done := ctx.Done()
		cancel()
		cancel()
		equal(t, "the earlier Done closed when cancel returns", ready(done), true)
		equal(t, "Done", ctx.Done(), done)
		pass(time.Minute)
		ended(parent, t, nil, nil)
	})
}

func TestContextPrintsLikeTheStandardOne(t *testing.T) {
	conform(t, waitSubjects, func(t *testing.T, c clock) {
		at := time.Now().Add(time.Minute)
		ctx, cancel := c.WithDeadline(context.Background(), at)
		defer cancel()
		text := fmt.Sprint(ctx)
		for _, part := range []string{"context.Background.WithDeadline(", at.String(), "[1m0s]"} {
			if !strings.Contains(text, part) {
				t.Errorf("%q lacks %q", text, part)
			}
		}
	})
}

func TestNilParentPanics(t *testing.T) {
	conformLive(t, waitSubjects, func(t *testing.T, c clock) {
		var none context.Context
		text, _ := recovered(func() { c.WithTimeout(none, time.Hour) }).(string)
		equal(t, "the panic names the nil parent", strings.Contains(text, "nil parent"), true)
	})
}
