package loop

import (
	"fmt"
	"strings"
	"time"

	"github.com/punctual/punctual/engine/calendar"
	"github.com/punctual/punctual/engine/durable/internal/store"
)

// The stored text of a schedule is one of these, followed by a Go duration or
// by a calendar expression with its zone. It is part of the tables' format.
const (
	everyPrefix = "every "
	cronPrefix  = "cron "
)

// Every returns the stored text of a fixed period.
func Every(period time.Duration) string { return everyPrefix + period.String() }

// Cron returns the stored text of a calendar schedule.
func Cron(s *calendar.Schedule) string { return cronPrefix + s.String() }

// following returns the occurrence that follows a's, or Never if a is no
// series or the last of one. A run stands for all occurrences up to its first
// attempt's start, so those that pass after that make one further run.
func following(a *store.Attempt) (store.Time, error) {
	next := store.Never
	if text, ok := strings.CutPrefix(a.Schedule, everyPrefix); ok {
		period, err := time.ParseDuration(text)
		if err != nil || period <= 0 {
			return 0, fmt.Errorf("the schedule %q has no valid period", a.Schedule)
		}
		step := store.Micros(period)
		if next = a.Origin; a.Began >= a.Origin {
			next += ((a.Began-a.Origin)/step + 1) * step
		}
	} else if text, ok := strings.CutPrefix(a.Schedule, cronPrefix); ok {
		s, err := calendar.Parse(text, nil)
		if err != nil {
			return 0, fmt.Errorf("the schedule %q cannot be read here: %w", a.Schedule, err)
		}
		if t := s.Next(a.Began.UTC()); !t.IsZero() {
			next = store.Time(t.UnixMicro())
		}
	} else if a.Schedule != "" {
		return 0, fmt.Errorf("the schedule %q is of a kind that this release does not know", a.Schedule)
	}
	if next > store.Latest {
		return store.Never, nil
	}
	return next, nil
}
