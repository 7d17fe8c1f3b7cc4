package sqlite

import (
	"context"
	"database/sql"
	"time"

	"github.com/punctual/punctual/engine/durable/internal/store"
)

// INDEXED BY keeps the plan the same, whatever statistics ANALYZE has left.
const (
	byWake = `punctual_timers INDEXED BY punctual_timers_wake`

	claimSQL = `UPDATE punctual_timers SET holder = random(), lease = ?2 + ?3, attempt = attempt + 1,
			began = CASE WHEN attempt = 0 THEN ?2 ELSE began END,
			last_error = CASE WHEN holder IS NULL THEN last_error ELSE '` + store.Abandoned + `' END
		WHERE rowid IN (SELECT rowid FROM ` + byWake + `
			WHERE queue = ?1 AND (wake, key) >= (?4, ?5) AND wake <= ?2 AND (lease IS NULL OR lease <= ?2)
			ORDER BY wake, key LIMIT ?6)
		RETURNING ` + store.AttemptSQL

	nextSQL = `SELECT wake FROM ` + byWake + ` WHERE queue = ? AND wake > ? AND wake <= ? ORDER BY wake LIMIT 1`

	sweepSQL = `SELECT wake, key FROM ` + byWake + `
		WHERE queue = ? AND wake <= ? AND (lease IS NULL OR lease <= ?) ORDER BY wake, key LIMIT 1`

	held     = ` WHERE queue = ?1 AND key = ?2 AND holder = ?3`
	renewSQL = `UPDATE punctual_timers SET lease = max(lease, ?4)` + held

	settleSQL = `UPDATE punctual_timers SET holder = NULL, lease = NULL, wake = ?4, due = CASE WHEN ?5 = 0 THEN ?4 ELSE due END,
		attempt = ?5, excused = ?6, last_error = ?7` + held
)

func (b *backend) Claim(_, wanted context.Context, c store.Claim) (got store.Claimed, err error) {
	err = b.write(wanted, nil, func(s *session) error {
		got = store.Claimed{Now: s.now, Next: store.Never}
		args := []any{c.Queue, int64(s.now), int64(store.Micros(c.Lease)), int64(c.From.Wake), c.From.Key, c.Limit}
		if err := s.query(claimSQL, args, store.Collect(&got.Attempts, store.ScanAttempt)); err != nil {
			return err
		}
		_, err := s.get(nextSQL, []any{c.Queue, int64(s.now), int64(s.now + store.Horizon)}, (*int64)(&got.Next))
		return err
	})
	return got, err
}

func (b *backend) Sweep(ctx context.Context, queue string) (first store.Position, now store.Time, err error) {
	err = b.read(ctx, nil, func(s *session) error {
		first, now = store.Nowhere, s.now
		_, err := s.get(sweepSQL, []any{queue, int64(now + store.Horizon), int64(now)}, (*int64)(&first.Wake), &first.Key)
		return err
	})
	return first, now, err
}

func (b *backend) Renew(ctx context.Context, queue string, holds []store.Hold, lease time.Duration) (got store.Renewed, err error) {
	err = b.write(ctx, nil, func(s *session) (err error) {
		got = store.Renewed{Now: s.now, Standings: make(map[int64]store.Standing, len(holds))}
		for _, h := range holds {
			if got.Standings[h.Holder], err = s.renew(queue, h, s.now+store.Micros(lease)); err != nil {
				return err
			}
		}
		return nil
	})
	return got, err
}

func (s *session) renew(queue string, h store.Hold, until store.Time) (store.Standing, error) {
	if extended, err := s.exec(renewSQL, queue, h.Key, h.Holder, int64(until)); extended || err != nil {
		return store.Extended, err
	}
	if cancelled, err := s.get(`SELECT 1 FROM punctual_cancelled WHERE holder = ?`, []any{h.Holder}, new(int)); !cancelled {
		return store.Gone, err
	}
	return store.Cancelled, nil
}

func (b *backend) Settle(ctx context.Context, queue string, outcomes []store.Outcome) (locked []int64, now store.Time, err error) {
	err = b.write(ctx, nil, func(s *session) (err error) {
		now = s.now
		for _, o := range outcomes {
			if o.State == 0 {
				_, err = s.exec(`DELETE FROM punctual_timers`+held, queue, o.Key, o.Holder)
			} else {
				wake := sql.NullInt64{Int64: int64(o.When.At(now)), Valid: o.State != store.Dead}
				_, err = s.exec(settleSQL, queue, o.Key, o.Holder, wake, o.Attempt, o.Excused, o.LastError)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return nil, now, err
}

// Tidy looks before it writes, so that an idle queue never takes the write lock.
func (b *backend) Tidy(ctx context.Context) error {
	before := int64(b.clock() - store.TidyAfter)
	var needed bool
	err := b.read(ctx, nil, func(s *session) (err error) {
		needed, err = s.get(`SELECT 1 FROM punctual_cancelled WHERE lease < ? LIMIT 1`, []any{before}, new(int))
		return err
	})
	if err != nil || !needed {
		return err
	}
	return b.write(ctx, nil, func(s *session) error {
		_, err := s.exec(`DELETE FROM punctual_cancelled WHERE lease < ?`, before)
		return err
	})
}
