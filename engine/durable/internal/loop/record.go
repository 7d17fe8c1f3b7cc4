package loop

import (
	"context"
	"slices"
	"time"

	"github.com/punctual/punctual/engine/durable/internal/nodeclock"
	"github.com/punctual/punctual/engine/durable/internal/store"
)

const (
	// maxRecord is the most outcomes in one statement.
	maxRecord = 500

	// linger is how long a success waits for others to share its commit. A
	// crash in that time repeats the timer.
	linger = 5 * time.Millisecond

	// lockedPause is the wait before another try at a row that a caller's transaction holds.
	lockedPause = 50 * time.Millisecond
)

// record is an outcome, with the time at which its handler returned.
type record struct {
	store.Outcome
	at time.Time
}

// records is the state of recording. One statement runs at a time.
type records struct {
	queued      []record
	recording   int       // outcomes in the statement that is running
	recordAt    time.Time // when queued is to be sent
	recordAfter time.Time // no statement before this, after one has failed
	recordTimer *time.Timer
	recordTries attempts
}

func (r *run) unrecorded() int { return len(r.queued) + r.recording }

func (r *run) queueOutcome(rec record) {
	if rec.State == 0 {
		r.queueBy(rec, rec.at.Add(linger))
	} else {
		r.queueBy(rec, rec.at) // the timer may be due again at once
	}
}

func (r *run) queueBy(rec record, at time.Time) {
	if len(r.queued) == 0 || at.Before(r.recordAt) {
		r.recordAt = at
	}
	r.queued = append(r.queued, rec)
}

// planRecording starts a statement for the queued outcomes, or sets the timer for it.
func (r *run) planRecording() {
	if r.recording > 0 || len(r.queued) == 0 {
		return
	}
	now := nodeclock.Now()
	if wait := max(r.recordAt.Sub(now), r.recordAfter.Sub(now)); wait > 0 {
		r.recordTimer.Reset(wait)
		return
	}
	r.recording = min(len(r.queued), maxRecord)
	batch := slices.Clone(r.queued[:r.recording])
	r.queued = slices.Delete(r.queued, 0, r.recording)
	timeout := r.recordTries.timeout()
	r.spawn(func() func() { return r.record(batch, timeout) })
}

// record runs off the loop. It may be repeated for an outcome that did reach
// the database, since the row then no longer has that holder.
func (r *run) record(batch []record, timeout time.Duration) (then func()) {
	ctx, cancel := context.WithTimeout(r.statements, timeout)
	defer cancel()
	sent := nodeclock.Now()
	outcomes := make([]store.Outcome, len(batch))
	for i, rec := range batch {
		outcomes[i] = rec.Outcome
		if when := &outcomes[i].When; when.Relative {
			// The wait for a retry counts from the handler's return.
			when.Time = max(0, when.Time-store.Time(sent.Sub(rec.at)/time.Microsecond))
		}
	}
	locked, now, err := r.backend.Settle(ctx, r.Queue, outcomes)
	received := nodeclock.Now()
	if err != nil {
		r.faults.report(r.statements, "record outcomes", err)
		return func() {
			r.recording = 0
			r.recordAfter = received.Add(r.recordTries.failed(err))
			for _, rec := range batch {
				r.queueBy(rec, received)
			}
		}
	}

	wake := store.Never
	for _, o := range outcomes {
		if (o.State == store.Pending || o.State == store.Retrying) && !slices.Contains(locked, o.Holder) {
			wake = min(wake, o.When.At(now))
		}
	}
	r.Store.Committed(r.Queue, wake, now)

	return func() {
		r.recording = 0
		r.recordTries.succeeded(received.Sub(sent))
		if len(locked) == maxRecord {
			r.recordAfter = received.Add(lockedPause) // or a long queue of locked rows would be tried without a pause
		}
		for _, rec := range batch {
			if slices.Contains(locked, rec.Holder) {
				r.queueBy(rec, received.Add(lockedPause))
			} else {
				delete(r.held, rec.Holder)
			}
		}
	}
}
