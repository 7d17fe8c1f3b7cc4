package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
)

// Scanner is one row of an answer.
type Scanner interface{ Scan(dest ...any) error }

// Querier runs a statement, and calls scan for each row of its answer.
type Querier func(ctx context.Context, statement string, args []any, scan func(Scanner) error) error

// Tx is a caller's transaction. At most one field is set.
type Tx struct {
	sqlite   *sql.Tx
	postgres Querier
}

// SQLiteTx wraps a transaction of SQLite.
func SQLiteTx(tx *sql.Tx) Tx { return Tx{sqlite: tx} }

// PostgresTx wraps a transaction of PostgreSQL.
func PostgresTx(q Querier) Tx { return Tx{postgres: q} }

// SQLite returns the transaction, if it is one of SQLite.
func (tx *Tx) SQLite() (*sql.Tx, error) {
	if tx.sqlite == nil {
		return nil, errors.New("a SQLite store needs a transaction from sqlite.Tx, which must not be nil")
	}
	return tx.sqlite, nil
}

// Postgres returns the transaction, if it is one of PostgreSQL.
func (tx *Tx) Postgres() (Querier, error) {
	if tx.postgres == nil {
		return nil, errors.New("a PostgreSQL store needs a transaction from postgres.Tx or postgres.SQLTx, which must not be nil")
	}
	return tx.postgres, nil
}

// ScanAll calls scan for each of rows, and leaves them closed.
func ScanAll(rows *sql.Rows, scan func(Scanner) error) error {
	for rows.Next() {
		if err := scan(rows); err != nil {
			return errors.Join(err, rows.Close())
		}
	}
	return rows.Err()
}

// Pieces of SQL that read the same in both databases.
const (
	// StateSQL is a row's State.
	StateSQL = `CASE WHEN holder IS NOT NULL THEN 2 WHEN wake IS NULL THEN 4 WHEN attempt > 0 THEN 3 ELSE 1 END`

	// RowSQL lists the columns that ScanRow reads.
	RowSQL = `key, value, due, ` + StateSQL + `, attempt, last_error`

	// AttemptSQL lists the columns that ScanAttempt reads.
	AttemptSQL = `key, value, due, attempt, last_error, holder, wake, excused, schedule, coalesce(origin, 0), began`

	// CountsSQL lists the aggregates that Counts.Scan reads.
	CountsSQL = `count(*) FILTER (WHERE ` + StateSQL + ` = 1), count(*) FILTER (WHERE ` + StateSQL + ` = 2),
		count(*) FILTER (WHERE ` + StateSQL + ` = 3), count(*) FILTER (WHERE ` + StateSQL + ` = 4),
		coalesce(min(coalesce(lease, wake)), 9223372036854775807)`

	// ReplaceSQL is the part of an upsert that makes the row a new, pending timer.
	ReplaceSQL = `value = excluded.value, due = excluded.due, wake = excluded.wake, lease = NULL, holder = NULL,
		began = NULL, origin = NULL, attempt = 0, excused = 0, schedule = '', last_error = ''`
)

// SeriesSQL is the part of an upsert into the table t that changes only the
// value of a series with the same schedule, and replaces any other timer.
func SeriesSQL() string {
	assignments := "value = excluded.value"
	for column := range strings.FieldsSeq("due wake lease holder began origin attempt excused schedule last_error") {
		assignments += strings.ReplaceAll(", # = CASE WHEN t.schedule = excluded.schedule THEN t.# ELSE excluded.# END", "#", column)
	}
	return assignments
}

// ScanRow reads the columns of RowSQL.
func ScanRow(s Scanner) (r Row, err error) {
	err = s.Scan(&r.Key, &r.Value, (*int64)(&r.Due), (*int)(&r.State), &r.Attempt, &r.LastError)
	return r, err
}

// ScanAttempt reads the columns of AttemptSQL.
func ScanAttempt(s Scanner) (a Attempt, err error) {
	a.State = Running
	err = s.Scan(&a.Key, &a.Value, (*int64)(&a.Due), &a.Attempt, &a.LastError, &a.Holder,
		(*int64)(&a.Wake), &a.Excused, &a.Schedule, (*int64)(&a.Origin), (*int64)(&a.Began))
	return a, err
}

// Scan reads the aggregates of CountsSQL, and then the time.
func (c *Counts) Scan(s Scanner) error {
	return s.Scan(&c.Pending, &c.Running, &c.Retrying, &c.Dead, (*int64)(&c.Oldest), (*int64)(&c.Now))
}

// Collect returns a function that reads a row with scan, and appends it to list.
func Collect[T any](list *[]T, scan func(Scanner) (T, error)) func(Scanner) error {
	return func(s Scanner) error {
		v, err := scan(s)
		*list = append(*list, v)
		return err
	}
}
