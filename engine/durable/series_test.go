package durable_test

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/punctual/punctual/engine/calendar"
	"github.com/punctual/punctual/engine/durable"
	"github.com/punctual/punctual/engine/retry"
)

const period = 100 * time.Millisecond

func TestEveryStaysOnItsGridAndMergesWhatItMissed(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		q := d.queue(durable.Options{})
		before := time.Now()
		check(t, q.Every(bg, "s", "v", period))
		first := get(t, q, "s").Due
		within(t, first, before, time.Now(), period)

		time.Sleep(4 * period)
		before = time.Now()
		m := startManual(t, q)
		c := m.next("s")
		equal(t, "the Due of the run for all that were missed", c.Due, first)
		for range 3 {
			time.Sleep(3 * period)
			equal(t, "runs that overlap", len(m.calls), 0)
			returned := time.Now()
			c.result <- nil
			next := m.next("s")
			equal(t, "the distance from the grid", next.Due.Sub(first)%period, 0)
			equal(t, "the attempt", next.Attempt, 1)
			// It is the first occurrence after the last run's start, which came between before and c.at.
			if !next.Due.After(before) || next.Due.After(c.at.Add(period)) {
				t.Fatalf("after a run from %v, the next is due at %v", c.at, next.Due)
			}
			c, before = next, returned
		}
	})
}

func TestASeriesNeverDies(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		q := d.queue(durable.Options{Retry: retry.Policy{Attempts: 2, First: time.Millisecond}})
		m := startManual(t, q)
		check(t, q.Every(bg, "s", "v", time.Hour))
		grid := get(t, q, "s").Due

		equal(t, "ResetAt", must(q.ResetAt(bg, "s", longAgo))(t), durable.Applied)
		for attempt := 1; attempt <= 2; attempt++ {
			c := m.next("s")
			equal(t, "the attempt", c.Attempt, attempt)
			equal(t, "Due", c.Due, longAgo)
			c.result <- errFailed
		}
		want := timer{Key: "s", Value: "v", Due: grid, State: durable.Pending, LastError: "failed"}
		equal(t, "the series", awaitState(t, q, "s", durable.Pending), want)

		must(q.Reset(bg, "s", 0))(t)
		m.next("s").result <- retry.Permanent(errFailed)
		equal(t, "the series", awaitState(t, q, "s", durable.Pending), want)

		must(q.Reset(bg, "s", 0))(t)
		c := m.next("s")
		equal(t, "LastError in the next run", c.LastError, "failed")
		c.result <- nil
		want.LastError = ""
		equal(t, "the series", awaitState(t, q, "s", durable.Pending), want)
	})
}

func TestTheSameScheduleChangesOnlyTheValue(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		q := d.queue(durable.Options{})
		m := startManual(t, q)
		yearly := must(calendar.Parse("CRON_TZ=Asia/Tokyo @yearly", nil))(t)
		for key, set := range map[string]func(key, v string) error{
			"every": func(key, v string) error { return q.Every(bg, key, v, time.Hour) },
			"cron":  func(key, v string) error { return q.Cron(bg, key, v, yearly) },
		} {
			check(t, q.SetAt(bg, key, "one-shot", far))
			check(t, set(key, "1"))
			first := get(t, q, key).Due
			if key == "cron" {
				equal(t, "the first occurrence", first, yearly.Next(time.Now()).UTC())
			}
			check(t, set(key, "2"))
			equal(t, "the series", get(t, q, key), timer{Key: key, Value: "2", Due: first, State: durable.Pending})

			must(q.ResetAt(bg, key, longAgo))(t)
			c := m.next(key)
			check(t, set(key, "3"))
			equal(t, "the series", get(t, q, key), timer{Key: key, Value: "3", Due: longAgo, State: durable.Running, Attempt: 1})
			c.result <- nil
			equal(t, "the series", awaitState(t, q, key, durable.Pending), timer{Key: key, Value: "3", Due: first, State: durable.Pending})

			before := time.Now()
			check(t, q.Every(bg, key, "4", 2*time.Hour))
			within(t, get(t, q, key).Due, before, time.Now(), 2*time.Hour)

			check(t, q.Set(bg, key, "one-shot again", 0))
			m.next(key).result <- nil
			awaitGone(t, q, key)
		}
	})
}

func TestEachOccurrenceRunsOnOneReplica(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		secondly := must(calendar.Parse("* * * * * *", nil))(t)
		var seen tally
		var q *durable.Queue[string]
		for range 3 {
			q = d.queue(durable.Options{})
			check(t, q.Every(bg, "every", "", period))
			check(t, q.Cron(bg, "cron", "", secondly))
			start(t, q, seen.handler(t))
		}
		until(t, "some runs", func() bool { return seen.of("cron") >= 3 && seen.of("every") >= 10 })
		equal(t, "Due of the calendar's series, within its second", get(t, q, "cron").Due.Nanosecond(), 0)
		for _, key := range []string{"every", "cron"} {
			if must(q.Cancel(bg, key))(t) == durable.Absent {
				t.Errorf("%s has gone", key)
			}
		}
		awaitEmpty(t, q)
	})
}

func TestASeriesThatCannotBeReadHereIsLeftForOthers(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		q := d.queue(durable.Options{Retry: retry.Policy{Attempts: 1, First: time.Millisecond, Max: 50 * time.Millisecond}})
		check(t, q.Every(bg, "s", "", period))
		d.exec(`UPDATE punctual_timers SET schedule = 'cron CRON_TZ=No/Where @daily'`)
		m := startManual(t, q)
		until(t, "some attempts", func() bool { return get(t, q, "s").Attempt > 2 })
		equal(t, "calls", len(m.calls), 0)
		d.exec(`UPDATE punctual_timers SET schedule = 'cron CRON_TZ=UTC @daily'`)
		c := m.next("s")
		if c.LastError == "" {
			t.Error("the series has no error")
		}
	})
}
