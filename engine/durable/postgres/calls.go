package postgres

import (
	"context"

	"github.com/punctual/punctual/engine/durable/internal/store"
)

// No statement joins the table with its arguments. With the statistics of an
// empty table, the planner would make the table the outer side, and read all of
// it. Rows are found by key = ANY, which also locks them in the order of the keys.
//
// In each, $1 is the queue and $2 the keys. All but setSQL answer with rows of
// key, result, wake and now, and a key that has none is Absent.
const (
	never = `9223372036854775807`
	named = `key = ANY ($2::text[]) AND queue = $1`

	newRows = `(SELECT key, value, delay + CASE WHEN relative THEN {now} ELSE 0 END AS at
		FROM unnest($2::text[], $3::bigint[], $4::boolean[], $5::text[]) AS c (key, delay, relative, value)) AS c`
	insertSQL = `INSERT INTO {timers} AS t (key, queue, value, due, wake) SELECT key, $1, value, at, at FROM ` + newRows +
		` ON CONFLICT (key, queue) DO `

	setSQL = `WITH stored AS (` + insertSQL + `UPDATE SET ` + store.ReplaceSQL + `) SELECT {now}`
	addSQL = insertSQL + `NOTHING RETURNING key, 1, wake, {now}`

	newDue = `($3::bigint[])[array_position($2, key)] + CASE WHEN ($4::boolean[])[array_position($2, key)] THEN {now} ELSE 0 END`

	// Reset locks only rows that it saw as pending, so as not to keep a lease
	// from being renewed. By the time it has the lock, such a row may have been
	// claimed, which the second test of attempt finds, or deleted, which leaves
	// Raced as the only answer for its key.
	resetSQL = `WITH seen AS (SELECT key, attempt FROM {timers} WHERE ` + named + `),
		moved AS (UPDATE {timers} SET
				due = CASE WHEN attempt = 0 THEN ` + newDue + ` ELSE due END,
				wake = CASE WHEN attempt = 0 THEN ` + newDue + ` ELSE wake END
			WHERE key = ANY (ARRAY(SELECT key FROM seen WHERE attempt = 0)) AND queue = $1
			RETURNING key, attempt, wake)
		SELECT key, CASE WHEN attempt = 0 THEN 1 ELSE 2 END, CASE WHEN attempt = 0 THEN wake ELSE ` + never + ` END, {now} FROM moved
		UNION ALL SELECT key, CASE WHEN attempt = 0 THEN 3 ELSE 2 END, ` + never + `, {now} FROM seen`

	// Cancel leaves a note for a running attempt, whose renewal could not
	// otherwise tell it from a Set.
	cancelSQL = `WITH gone AS (DELETE FROM {timers} WHERE ` + named + ` RETURNING key, attempt, holder, lease),
		noted AS (INSERT INTO {schema}.punctual_cancelled SELECT holder, lease FROM gone WHERE holder IS NOT NULL ON CONFLICT DO NOTHING)
		SELECT key, CASE WHEN attempt = 0 THEN 1 ELSE 2 END, ` + never + `, {now} FROM gone
		UNION ALL SELECT key, 3, ` + never + `, {now} FROM {timers}
			WHERE ` + named + ` AND (SELECT count(*) FROM gone) < cardinality($2)`

	reviveSQL = `UPDATE {timers} SET due = {now}, wake = {now}, attempt = 0, excused = 0, last_error = ''
		WHERE ` + named + ` AND wake IS NULL RETURNING key, 1, wake, {now}`
)

// A claim passes over a row while this statement has it locked, so it answers
// with the wake of an unchanged series too.
var seriesSQL = `INSERT INTO {timers} AS t (key, queue, value, due, wake, origin, schedule)
	SELECT key, $1, value, at, at, at, ($6::text[])[array_position($2, key)] FROM ` + newRows + `
	ON CONFLICT (key, queue) DO UPDATE SET ` + store.SeriesSQL() + `
	RETURNING key, 1, coalesce(lease, wake, ` + never + `), {now}`

// statementBytes splits a large Set, as the server takes no message over 1 GB.
const statementBytes = 16 << 20

func (b *backend) Write(ctx context.Context, tx *store.Tx, w store.Write) (now store.Time, err error) {
	var statements []statement
	for rest := w.Changes; len(rest) > 0; {
		n := 0
		for size := 0; n < len(rest) && size < statementBytes; n++ {
			size += len(rest[n].Key) + len(rest[n].Value)
			rest[n].Result, rest[n].Wake = store.Absent, store.Never
		}
		statements = append(statements, changeStatement(w.Op, w.Queue, rest[:n], &now))
		rest = rest[n:]
	}
	if tx != nil {
		err = b.inTx(ctx, tx, statements)
	} else {
		err = b.commit(ctx, b.calls, w.Patience, statements...)
	}
	return now, err
}

// changeStatement returns the statement for changes. Its answer sets their results, and now.
func changeStatement(op store.Op, queue string, changes []store.Change, now *store.Time) statement {
	keys := column(changes, func(c *store.Change) string { return c.Key })
	times := column(changes, func(c *store.Change) int64 { return int64(c.When.Time) })
	relative := column(changes, func(c *store.Change) bool { return c.When.Relative })
	values := column(changes, func(c *store.Change) string { return c.Value })
	args := []any{queue, keys, times, relative, values}

	results := func(row store.Scanner) error {
		var got store.Change
		if err := row.Scan(&got.Key, (*int)(&got.Result), (*int64)(&got.Wake), (*int64)(now)); err != nil {
			return err
		}
		if c := store.Find(changes, got.Key); got.Result != store.Raced || c.Result == store.Absent {
			c.Result, c.Wake = got.Result, got.Wake
		}
		return nil
	}
	switch op {
	case store.Set:
		return statement{setSQL, args, func(row store.Scanner) error {
			err := row.Scan((*int64)(now))
			for i := range changes {
				changes[i].Result, changes[i].Wake = store.Applied, changes[i].When.At(*now)
			}
			return err
		}}
	case store.Add:
		return statement{addSQL, args, results}
	case store.Series:
		return statement{seriesSQL, append(args, column(changes, func(c *store.Change) string { return c.Schedule })), results}
	case store.Reset:
		return statement{resetSQL, args[:4], results}
	case store.Revive:
		return statement{reviveSQL, args[:2], results}
	default:
		return statement{cancelSQL, args[:2], results}
	}
}

// column returns one field of each of rows, as an array for a statement.
func column[Row, Field any](rows []Row, field func(*Row) Field) []Field {
	fields := make([]Field, len(rows))
	for i := range rows {
		fields[i] = field(&rows[i])
	}
	return fields
}

func (b *backend) Now(ctx context.Context, tx *store.Tx) (now store.Time, err error) {
	err = b.query(ctx, tx, b.calls, nowStatement(&now))
	return now, err
}

func nowStatement(now *store.Time) statement {
	return statement{`SELECT {now}`, nil, func(row store.Scanner) error { return row.Scan((*int64)(now)) }}
}

const (
	getSQL  = `SELECT ` + store.RowSQL + ` FROM {timers} WHERE key = $2 AND queue = $1`
	listSQL = `SELECT ` + store.RowSQL + ` FROM {timers}
		WHERE key > $2 AND queue = $1 AND (1 << ` + store.StateSQL + `) & $3::integer <> 0 ORDER BY key LIMIT $4`
	countSQL = `SELECT ` + store.CountsSQL + `, {now} FROM {timers} WHERE queue = $1`
)

func (b *backend) Get(ctx context.Context, tx *store.Tx, queue, key string) (store.Row, bool, error) {
	var rows []store.Row
	err := b.query(ctx, tx, b.calls, statement{getSQL, []any{queue, key}, store.Collect(&rows, store.ScanRow)})
	if err != nil || len(rows) == 0 {
		return store.Row{}, false, err
	}
	return rows[0], true, nil
}

func (b *backend) List(ctx context.Context, tx *store.Tx, queue, after string, states store.StateSet, limit int) (rows []store.Row, err error) {
	err = b.query(ctx, tx, b.calls, statement{listSQL, []any{queue, after, int(states), limit}, store.Collect(&rows, store.ScanRow)})
	return rows, err
}

// Count is the one statement that is best left to read the whole table.
func (b *backend) Count(ctx context.Context, tx *store.Tx, queue string) (c store.Counts, err error) {
	if tx != nil {
		err = b.inTx(ctx, tx, []statement{{countSQL, []any{queue}, c.Scan}})
	} else {
		err = c.Scan(b.calls.QueryRow(ctx, b.text(countSQL), queue))
	}
	return c, err
}
