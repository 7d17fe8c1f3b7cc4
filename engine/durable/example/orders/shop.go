package main

import (
	"context"
	"database/sql"
	"errors"
	"log"
	"time"

	"github.com/punctual/punctual/engine/durable"
)

// expiry is the value of an order's timer. The timer's key is the order's ID.
type expiry struct {
	Hold int `json:"hold"` // which of the order's holds it ends, from 1
}

// shop keeps one rule: an order is unpaid if and only if a timer will expire it.
type shop struct {
	db       *database
	expiries *durable.Queue[expiry]
	hold     time.Duration
}

func newShop(ctx context.Context, db *database, hold time.Duration) (*shop, error) {
	const table = "CREATE TABLE IF NOT EXISTS orders (id text PRIMARY KEY, state text NOT NULL, hold integer NOT NULL)"
	if _, err := db.sql.ExecContext(ctx, table); err != nil {
		return nil, err
	}
	expiries, err := durable.NewQueue[expiry](db.timers, "orders", durable.Options{})
	return &shop{db, expiries, hold}, err
}

// place may be repeated: an order that exists is left as it is.
func (s *shop) place(ctx context.Context, id string) error {
	return s.change(ctx, id, "INSERT INTO orders VALUES ($1, 'unpaid', 1) ON CONFLICT DO NOTHING RETURNING hold", s.startHold)
}

func (s *shop) extend(ctx context.Context, id string) error {
	return s.change(ctx, id, "UPDATE orders SET hold = hold + 1 WHERE id = $1 AND state = 'unpaid' RETURNING hold", s.startHold)
}

func (s *shop) pay(ctx context.Context, id string) error {
	return s.change(ctx, id, "UPDATE orders SET state = 'paid' WHERE id = $1 AND state = 'unpaid' RETURNING hold",
		func(ctx context.Context, timers *durable.Queue[expiry], id string, _ expiry) error {
			// If the handler has started, it will find the order paid.
			_, err := timers.Cancel(ctx, id)
			return err
		})
}

// startHold replaces the order's timer, even one whose handler has started.
func (s *shop) startHold(ctx context.Context, timers *durable.Queue[expiry], id string, e expiry) error {
	return timers.Set(ctx, id, e, s.hold)
}

// change runs query on an order and, if that changed it, changes its timer too.
// Both are in one transaction, so a crash leaves both changed or neither.
func (s *shop) change(ctx context.Context, id, query string, then func(context.Context, *durable.Queue[expiry], string, expiry) error) error {
	tx, err := s.db.sql.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after Commit
	var e expiry
	if err := tx.QueryRowContext(ctx, query, id).Scan(&e.Hold); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	if err := then(ctx, s.expiries.In(s.db.join(tx)), id, e); err != nil {
		return err
	}
	return tx.Commit()
}

// expire is the timers' handler. It may run twice after a crash, or just as the
// order is paid or extended. In each case its WHERE clause matches nothing.
func (s *shop) expire(ctx context.Context, t durable.Timer[expiry]) error {
	result, err := s.db.sql.ExecContext(ctx,
		"UPDATE orders SET state = 'expired' WHERE id = $1 AND state = 'unpaid' AND hold = $2", t.Key, t.Value.Hold)
	if err != nil {
		return err // the timer is retried
	}
	if n, _ := result.RowsAffected(); n > 0 { // both drivers know the count
		log.Printf("order %q has expired", t.Key)
	}
	return nil
}

func (s *shop) state(ctx context.Context, id string) (state string, err error) {
	err = s.db.sql.QueryRowContext(ctx, "SELECT state FROM orders WHERE id = $1", id).Scan(&state)
	return state, err
}
