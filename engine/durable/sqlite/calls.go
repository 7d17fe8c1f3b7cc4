package sqlite

import (
	"context"
	"database/sql"

	"github.com/punctual/punctual/engine/durable/internal/store"
)

// Each change begins with a statement that writes. In a caller's deferred
// transaction that takes the write lock with its busy timeout, which SQLite
// does not apply once the transaction has read.
const (
	insertSQL = `INSERT INTO punctual_timers (queue, key, value, due, wake) VALUES (?, ?, ?, ?, ?) ON CONFLICT (queue, key) DO `
	setSQL    = insertSQL + `UPDATE SET ` + store.ReplaceSQL
	addSQL    = insertSQL + `NOTHING`
	resetSQL  = `UPDATE punctual_timers SET due = ?1, wake = ?1 WHERE queue = ?2 AND key = ?3 AND attempt = 0`
	cancelSQL = `DELETE FROM punctual_timers WHERE queue = ? AND key = ? RETURNING attempt, holder, lease`
	reviveSQL = `UPDATE punctual_timers SET due = ?1, wake = ?1, attempt = 0, excused = 0, last_error = ''
		WHERE queue = ?2 AND key = ?3 AND wake IS NULL`
)

var seriesSQL = `INSERT INTO punctual_timers AS t (queue, key, value, due, wake, origin, schedule) VALUES (?1, ?2, ?3, ?4, ?4, ?4, ?5)
	ON CONFLICT (queue, key) DO UPDATE SET ` + store.SeriesSQL()

func (b *backend) Write(ctx context.Context, tx *store.Tx, w store.Write) (now store.Time, err error) {
	err = b.write(ctx, tx, func(s *session) (err error) {
		now = s.now
		for i := range w.Changes {
			c := &w.Changes[i]
			c.Wake = c.When.At(now)
			if w.Op == store.Revive {
				c.Wake = now
			}
			if c.Result, err = s.change(w.Op, w.Queue, c); err != nil {
				return err
			}
			if c.Result != store.Applied || w.Op == store.Cancel {
				c.Wake = store.Never
			}
		}
		return nil
	})
	return now, err
}

// change applies c, with c.Wake as the deadline.
func (s *session) change(op store.Op, queue string, c *store.Change) (store.Result, error) {
	at := int64(c.Wake)
	switch op {
	case store.Set:
		return applied(s.exec(setSQL, queue, c.Key, c.Value, at, at))
	case store.Add:
		return applied(s.exec(addSQL, queue, c.Key, c.Value, at, at))
	case store.Series:
		return applied(s.exec(seriesSQL, queue, c.Key, c.Value, at, c.Schedule))
	case store.Revive:
		return applied(s.exec(reviveSQL, at, queue, c.Key))
	case store.Reset:
		return s.reset(queue, c.Key, at)
	default:
		return s.cancel(queue, c.Key)
	}
}

func applied(changed bool, err error) (store.Result, error) {
	if changed {
		return store.Applied, err
	}
	return store.Absent, err
}

func (s *session) reset(queue, key string, at int64) (store.Result, error) {
	if moved, err := s.exec(resetSQL, at, queue, key); moved || err != nil {
		return store.Applied, err
	}
	if found, err := s.get(`SELECT 1 FROM punctual_timers WHERE queue = ? AND key = ?`, []any{queue, key}, new(int)); !found {
		return store.Absent, err
	}
	return store.Started, nil
}

func (s *session) cancel(queue, key string) (store.Result, error) {
	var attempt int
	var holder, lease sql.NullInt64
	found, err := s.get(cancelSQL, []any{queue, key}, &attempt, &holder, &lease)
	if err != nil || !found || attempt == 0 {
		return applied(found, err)
	}
	if holder.Valid {
		_, err = s.exec(`INSERT OR REPLACE INTO punctual_cancelled (holder, lease) VALUES (?, ?)`, holder, lease)
	}
	return store.Started, err
}

func (b *backend) Now(context.Context, *store.Tx) (store.Time, error) { return b.clock(), nil }

func (b *backend) Get(ctx context.Context, tx *store.Tx, queue, key string) (store.Row, bool, error) {
	rows, err := b.rows(ctx, tx, `queue = ? AND key = ?`, queue, key)
	if err != nil || len(rows) == 0 {
		return store.Row{}, false, err
	}
	return rows[0], true, nil
}

func (b *backend) List(ctx context.Context, tx *store.Tx, queue, after string, states store.StateSet, limit int) ([]store.Row, error) {
	return b.rows(ctx, tx, `queue = ? AND key > ? AND (1 << `+store.StateSQL+`) & ? ORDER BY key LIMIT ?`, queue, after, int(states), limit)
}

func (b *backend) rows(ctx context.Context, tx *store.Tx, condition string, args ...any) (rows []store.Row, err error) {
	err = b.read(ctx, tx, func(s *session) error {
		rows = nil
		return s.query(`SELECT `+store.RowSQL+` FROM punctual_timers WHERE `+condition, args, store.Collect(&rows, store.ScanRow))
	})
	return rows, err
}

func (b *backend) Count(ctx context.Context, tx *store.Tx, queue string) (c store.Counts, err error) {
	err = b.read(ctx, tx, func(s *session) error {
		return s.query(`SELECT `+store.CountsSQL+`, ? FROM punctual_timers WHERE queue = ?`, []any{int64(s.now), queue}, c.Scan)
	})
	return c, err
}
