package main

import (
	"sync"
	"time"

	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/record"
)

// firings records the calls of a handler. It takes memory only for the timers
// that ran, and reads the wall clock, which is also the database's.
type firings struct {
	due      func(id int) time.Time
	lateness *meter.Recorder

	mu    sync.Mutex
	seen  map[int]bool
	calls int
	last  time.Time
}

func newFirings(due func(id int) time.Time) *firings {
	return &firings{due: due, lateness: meter.NewRecorder(), seen: map[int]bool{}}
}

func (f *firings) fire(id int) {
	now := time.Now()
	f.lateness.Record(now.Sub(f.due(id)))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen[id] = true
	f.calls++
	if now.After(f.last) {
		f.last = now
	}
}

func (f *firings) count() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.seen)
}

// await returns once n timers have run, or none has for 30 s, which is longer
// than any row sets one ahead.
func (t *trial) await(f *firings, n int) error {
	const patience = 30 * time.Second
	for previous, changed := 0, time.Now(); previous < n && time.Since(changed) < patience && t.ctx.Err() == nil; {
		time.Sleep(10 * time.Millisecond)
		if now := f.count(); now != previous {
			previous, changed = now, time.Now()
		}
	}
	return t.ctx.Err()
}

// tally is what a row did with its timers.
type tally struct {
	set, canceled int
	standing      int      // of those set, how many should still be stored
	inherited     int      // other stored timers, which another trial accounts for
	ran           *firings // nil if no worker ran
}

// audit compares c with the database, once the worker has stopped. Standing
// timers that are found count as cancelled, as they go with the database. A
// timer that ran or was cancelled, and is still stored, counts as doubled.
func (t *trial) audit(c tally) error {
	stored, err := t.q.unfinished(t.ctx)
	if err != nil {
		return err
	}
	stored -= c.inherited
	a := record.Account{Scheduled: int64(c.set), Canceled: int64(c.canceled + min(max(stored, 0), c.standing))}
	if c.ran != nil {
		a.Fired, a.Early = int64(len(c.ran.seen)), c.ran.lateness.Early()
		a.Doubled = int64(c.ran.calls) - a.Fired
	}
	silent := a.Scheduled - a.Fired - int64(c.canceled+c.standing) // due, and never run
	a.Lost = max(silent, 0) + int64(max(c.standing-stored, 0))
	a.Doubled += max(int64(stored-c.standing)-silent, 0)
	t.sample.Timers.Add(a)
	return nil
}
