package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/punctual/punctual/engine/durable/internal/store"
)

// Sweeps can be slow, so they get only some of the connections of running queues.
const (
	runConnections   = 6
	sweepConnections = 2
)

type backend struct {
	calls   *pgxpool.Pool // for the methods of a queue, and for sending hints
	owned   bool          // Close closes calls
	runs    *pgxpool.Pool // for claims, renewals, outcomes and sweeps
	listens *pgxpool.Pool // makes the connection for LISTEN
	sweeps  chan struct{} // holds a token for each running sweep

	names *strings.Replacer // fills in the placeholders of a statement
	texts sync.Map          // its results, by their templates
	hints hints
}

// nowSQL is the database's clock. In a caller's transaction, now() would stand still.
const nowSQL = `(date_part('epoch', statement_timestamp()) * 1000000)::bigint`

func newBackend(calls *pgxpool.Pool, owned bool, schema string) *backend {
	quoted := pgx.Identifier{schema}.Sanitize()
	b := &backend{calls: calls, owned: owned, sweeps: make(chan struct{}, sweepConnections)}
	b.names = strings.NewReplacer("{schema}", quoted, "{timers}", quoted+".punctual_timers", "{now}", nowSQL)
	b.hints.init(schema)
	return b
}

func (b *backend) Close() error {
	b.hints.close()
	for _, pool := range []*pgxpool.Pool{b.runs, b.listens} {
		if pool != nil {
			pool.Close()
		}
	}
	if b.owned {
		b.calls.Close()
	}
	return nil
}

// statement is a template of SQL, its arguments, and what reads each row of its answer.
type statement struct {
	template string
	args     []any
	scan     func(store.Scanner) error
}

func (b *backend) text(template string) string {
	if text, ok := b.texts.Load(template); ok {
		return text.(string)
	}
	text := b.names.Replace(template)
	b.texts.Store(template, text)
	return text
}

// Settings for one transaction of ours. They end with it, so they are safe
// behind pgbouncer.
const (
	// The table swings between empty and full faster than its statistics follow.
	// Every statement here is meant to walk one index, and these leave the
	// planner nothing else. The costs that they add would set off JIT.
	// One plan then suits all arguments, so a prepared statement is planned once.
	planSQL = `SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
		set_config('enable_sort', 'off', true), set_config('jit', 'off', true), set_config('plan_cache_mode', 'force_generic_plan', true)`

	// A commit must be on disk before a call returns or a handler starts, even
	// where the server's default says otherwise.
	syncSQL = `CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`

	writeSQL = planSQL + `, set_config('lock_timeout', $1, true), ` + syncSQL
)

// query runs statements that only read, in the caller's transaction or through pool.
func (b *backend) query(ctx context.Context, tx *store.Tx, pool *pgxpool.Pool, statements ...statement) error {
	if tx != nil {
		return b.inTx(ctx, tx, statements)
	}
	var batch pgx.Batch // a batch is one implicit transaction
	batch.Queue(planSQL)
	b.queue(&batch, statements)
	return pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return send(ctx, conn.Conn(), &batch) })
}

// commit runs statements in a transaction of their own. It sends all of that at
// once, so that a process which is paused meanwhile keeps no rows locked.
func (b *backend) commit(ctx context.Context, pool *pgxpool.Pool, patience time.Duration, statements ...statement) error {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	return b.commitOn(ctx, conn, patience, statements...)
}

func (b *backend) commitOn(ctx context.Context, conn *pgxpool.Conn, patience time.Duration, statements ...statement) error {
	var batch pgx.Batch
	batch.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`) // a stricter default would fail where two processes meet
	batch.Queue(writeSQL, milliseconds(patience))
	b.queue(&batch, statements)
	batch.Queue(`COMMIT`)
	err := send(ctx, conn.Conn(), &batch)
	if err == nil {
		return nil
	}
	if conn.Conn().PgConn().TxStatus() != 'I' {
		_, _ = conn.Exec(ctx, `ROLLBACK`) // if this fails, Release closes the connection
	}
	if ctx.Err() == nil && blocked(err) {
		return fmt.Errorf("%w: %w", store.ErrBlocked, err)
	}
	return err
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// blocked reports whether err is a lock's timeout or a deadlock. The server
// reports a timeout as a user's request if the lock came in the same moment.
func blocked(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (failure.Code == "55P03" || failure.Code == "40P01" ||
		failure.Code == "57014" && strings.Contains(failure.Message, "user request"))
}

func (b *backend) queue(batch *pgx.Batch, statements []statement) {
	for _, s := range statements {
		queued := batch.Queue(b.text(s.template), s.args...)
		if s.scan != nil {
			queued.Query(func(rows pgx.Rows) error { return scanAll(rows, s.scan) })
		}
	}
}

func (b *backend) inTx(ctx context.Context, tx *store.Tx, statements []statement) error {
	query, err := tx.Postgres()
	if err != nil {
		return err
	}
	for _, s := range statements {
		// These are planned with the caller's settings. The comment makes their text
		// differ, so that a connection never reuses such a plan in a transaction of ours.
		if err := query(ctx, "/* punctual */ "+b.text(s.template), s.args, s.scan); err != nil {
			return err
		}
		// Stopping between statements would leave a transaction that can still
		// commit, with only a part of the change. The server's errors abort it.
		ctx = context.WithoutCancel(ctx)
	}
	return nil
}
