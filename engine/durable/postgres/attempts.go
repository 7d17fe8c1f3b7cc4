package postgres

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/punctual/punctual/engine/durable/internal/store"
)

// None of these statements waits for a row's lock, so they cannot deadlock with
// the calls of a queue, and one locked row does not hold up the others.
//
// They lock rows first, and then change them by ctid, which spares a lookup in
// the index. That misses a row which another transaction changed between the
// statement's start and the lock, so each reports such rows for another try.
const (
	// The last row of the answer has an empty key, the time as its due, the number
	// of rows locked as its attempt, and the next wake. $7 makes holders differ
	// even after a call of setseed.
	claimSQL = `WITH locked AS (
			SELECT ctid FROM {timers}
			WHERE queue = $1 AND (wake, key) >= ($2::bigint, $3::text) AND wake <= {now} AND (lease IS NULL OR lease <= {now})
			ORDER BY wake, key LIMIT $4 FOR UPDATE SKIP LOCKED),
		claimed AS (
			UPDATE {timers} SET holder = $7::bigint + (random() * 9e15::float8)::bigint, lease = {now} + $5::bigint, attempt = attempt + 1,
				began = CASE WHEN attempt = 0 THEN {now} ELSE began END,
				last_error = CASE WHEN holder IS NULL THEN last_error ELSE '` + store.Abandoned + `' END
			WHERE ctid = ANY (ARRAY(SELECT ctid FROM locked))
			RETURNING ` + store.AttemptSQL + `)
		SELECT * FROM claimed UNION ALL
		SELECT '', '', {now}, (SELECT count(*)::integer FROM locked), '', 0, coalesce((SELECT wake FROM {timers}
			WHERE queue = $1 AND wake > {now} AND wake <= {now} + $6::bigint ORDER BY wake LIMIT 1), ` + never + `), 0, '', 0, 0`

	// The server sends a large answer before it commits. If this process stops
	// reading it, the connection is dropped after a lease, which frees the rows.
	// A server on another system than Linux would log a complaint at every claim.
	stallSQL = `SELECT set_config('tcp_user_timeout', $1, true) WHERE strpos(version(), 'linux') > 0`

	sweepSQL = `SELECT {now}, coalesce(wake, ` + never + `), coalesce(key, '') FROM (SELECT) AS one LEFT JOIN (
		SELECT wake, key FROM {timers}
		WHERE queue = $1 AND wake <= {now} + $2::bigint AND (lease IS NULL OR lease <= {now})
		ORDER BY wake, key LIMIT 1) AS first ON true`

	// With $3 the holders: the rows that these attempts still have, and those of them that are not locked.
	held     = named + ` AND holder = ANY ($3::bigint[])`
	unlocked = `ctid = ANY (ARRAY(SELECT ctid FROM {timers} WHERE ` + held + ` FOR UPDATE SKIP LOCKED))`

	// The answer has rows of a holder and a store.Standing.
	renewSQL = `WITH extended AS (UPDATE {timers} SET lease = greatest(lease, {now} + $4::bigint) WHERE ` + unlocked + ` RETURNING holder)
		SELECT holder, 2 FROM extended
		UNION ALL SELECT holder, 1 FROM {timers} WHERE ` + held + `
		UNION ALL SELECT holder, 3 FROM {schema}.punctual_cancelled WHERE holder = ANY ($3)`

	deleteSQL = `DELETE FROM {timers} WHERE ` + unlocked + ` RETURNING holder`

	settleSQL = `UPDATE {timers} AS t SET holder = NULL, lease = NULL, (due, wake, attempt, excused, last_error) = (
			SELECT CASE WHEN state = 1 THEN at ELSE t.due END, CASE state WHEN 1 THEN at WHEN 3 THEN {now} + at END,
				($6::bigint[])[i], ($7::bigint[])[i], ($8::text[])[i]
			FROM (SELECT i, ($4::bigint[])[i] AS state, ($5::bigint[])[i] AS at FROM array_position($3::bigint[], t.holder) AS i) AS outcome)
		WHERE ` + unlocked

	stillHeldSQL = `SELECT holder FROM {timers} WHERE ` + held

	tidySQL = `DELETE FROM {schema}.punctual_cancelled WHERE holder = ANY (ARRAY(
		SELECT holder FROM {schema}.punctual_cancelled WHERE lease < {now} - $1::bigint FOR UPDATE SKIP LOCKED))`
)

func (b *backend) Claim(ctx, wanted context.Context, c store.Claim) (got store.Claimed, err error) {
	conn, err := b.runs.Acquire(wanted)
	if err != nil {
		return got, err
	}
	defer conn.Release()
	args := []any{c.Queue, int64(c.From.Wake), c.From.Key, c.Limit, int64(store.Micros(c.Lease)), int64(store.Horizon), rand.Int64N(1 << 62)}
	stall := milliseconds(min(c.Lease, math.MaxInt32*time.Millisecond))
	var locked int
	err = b.commitOn(ctx, conn, 0, statement{stallSQL, []any{stall}, nil}, statement{claimSQL, args, func(row store.Scanner) error {
		a, err := store.ScanAttempt(row)
		if a.Key == "" {
			got.Now, got.Next, locked = a.Due, a.Wake, a.Attempt
		} else {
			got.Attempts = append(got.Attempts, a)
		}
		return err
	}})
	got.Missed = locked > len(got.Attempts)
	return got, err
}

func (b *backend) Sweep(ctx context.Context, queue string) (first store.Position, now store.Time, err error) {
	select {
	case b.sweeps <- struct{}{}:
		defer func() { <-b.sweeps }()
	case <-ctx.Done():
		return first, 0, ctx.Err()
	}
	err = b.query(ctx, nil, b.runs, statement{sweepSQL, []any{queue, int64(store.Horizon)}, func(row store.Scanner) error {
		return row.Scan((*int64)(&now), (*int64)(&first.Wake), &first.Key)
	}})
	return first, now, err
}

func holdArgs(queue string, holds []store.Hold) []any {
	return []any{
		queue,
		column(holds, func(h *store.Hold) string { return h.Key }),
		column(holds, func(h *store.Hold) int64 { return h.Holder }),
	}
}

func (b *backend) Renew(ctx context.Context, queue string, holds []store.Hold, lease time.Duration) (got store.Renewed, err error) {
	got.Standings = make(map[int64]store.Standing, len(holds))
	args := append(holdArgs(queue, holds), int64(store.Micros(lease)))
	err = b.commit(ctx, b.runs, 0, nowStatement(&got.Now), statement{renewSQL, args, func(row store.Scanner) error {
		var holder int64
		var standing store.Standing
		err := row.Scan(&holder, (*int)(&standing))
		got.Standings[holder] = max(got.Standings[holder], standing)
		return err
	}})
	return got, err
}

func (b *backend) Settle(ctx context.Context, queue string, outcomes []store.Outcome) (locked []int64, now store.Time, err error) {
	var deletions []store.Hold
	var updates []store.Outcome
	for _, o := range outcomes {
		if o.State == 0 {
			deletions = append(deletions, o.Hold)
		} else {
			updates = append(updates, o)
		}
	}
	statements := []statement{nowStatement(&now)}
	deleted := make(map[int64]bool, len(deletions))
	if len(deletions) > 0 {
		statements = append(statements, statement{deleteSQL, holdArgs(queue, deletions), func(row store.Scanner) error {
			holder, err := scanHolder(row)
			deleted[holder] = true
			return err
		}})
	}
	updated := column(updates, func(o *store.Outcome) store.Hold { return o.Hold })
	if len(updates) > 0 {
		args := append(holdArgs(queue, updated),
			column(updates, func(o *store.Outcome) int64 { return int64(o.State) }),
			column(updates, func(o *store.Outcome) int64 { return int64(o.When.Time) }),
			column(updates, func(o *store.Outcome) int64 { return int64(o.Attempt) }),
			column(updates, func(o *store.Outcome) int64 { return int64(o.Excused) }),
			column(updates, func(o *store.Outcome) string { return o.LastError }))
		statements = append(statements, statement{settleSQL, args, nil},
			statement{stillHeldSQL, args[:3], store.Collect(&locked, scanHolder)})
	}
	if err := b.commit(ctx, b.runs, 0, statements...); err != nil {
		return nil, 0, err
	}
	// Nearly always every row was deleted, so the rest are looked up only if need be.
	if rest := slices.DeleteFunc(deletions, func(h store.Hold) bool { return deleted[h.Holder] }); len(rest) > 0 {
		err = b.query(ctx, nil, b.runs, statement{stillHeldSQL, holdArgs(queue, rest), store.Collect(&locked, scanHolder)})
	}
	return locked, now, err
}

func scanHolder(row store.Scanner) (holder int64, err error) {
	err = row.Scan(&holder)
	return holder, err
}

func (b *backend) Tidy(ctx context.Context) error {
	return b.commit(ctx, b.runs, 0, statement{tidySQL, []any{int64(store.TidyAfter)}, nil})
}
