package durable

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/punctual/punctual/engine/calendar"
	"github.com/punctual/punctual/engine/durable/internal/loop"
	"github.com/punctual/punctual/engine/durable/internal/store"
)

// Every stores a series that first runs a period from now, and stays on that
// grid. The period is at least 100 ms, and is rounded up to a microsecond.
//
// Each occurrence runs on one process, and they never overlap. All that were
// missed make one run, whose Due is the earliest of them. An occurrence is
// retried like any timer, but after its last attempt the series goes on, and
// keeps LastError until a success.
//
// If the key has a series with the same schedule, only its value changes, so
// every replica may call Every at start. Any other timer is replaced.
func (q *Queue[T]) Every(ctx context.Context, key string, v T, period time.Duration) error {
	if period < minPeriod {
		return q.wrap("Every", fmt.Errorf("the period is %v, and must be at least %v", period, minPeriod))
	}
	_, err := q.put(ctx, store.Series, store.Change{Key: key, When: store.After(period), Schedule: loop.Every(period)}, v)
	return q.wrap("Every", err)
}

// Cron is [Queue.Every] for a calendar schedule. It refuses one in time.Local,
// which differs between machines. Two schedules are the same if their String is.
func (q *Queue[T]) Cron(ctx context.Context, key string, v T, s *calendar.Schedule) error {
	return q.wrap("Cron", q.cron(ctx, key, v, s))
}

func (q *Queue[T]) cron(ctx context.Context, key string, v T, s *calendar.Schedule) error {
	if s == nil {
		return errors.New("the schedule is nil; get one from calendar.Parse")
	}
	var now store.Time
	err := q.store.Call(ctx, q.tx, func(ctx context.Context, b store.Backend) (err error) {
		now, err = b.Now(ctx, q.tx)
		return err
	})
	if err != nil {
		return err
	}
	first := s.Next(now.UTC())
	if first.IsZero() {
		return fmt.Errorf("the schedule %q has no time to come", s)
	}
	if first.Location() == time.Local {
		return errors.New("the schedule is in time.Local, which differs between machines; name a zone, or use UTC")
	}
	when, err := deadline(first)
	if err != nil {
		return err
	}
	_, err = q.put(ctx, store.Series, store.Change{Key: key, When: when, Schedule: loop.Cron(s)}, v)
	return err
}
