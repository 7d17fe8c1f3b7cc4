package main

import (
	"context"
	"time"
)

// The peers. The report compares the first of a row with those that are not ours.
const (
	oursPostgres = "punctual-postgres"
	oursSQLite   = "punctual-sqlite"
	riverPlain   = "river"
	riverTuned   = "river-tuned"
)

var allPeers = []string{oursPostgres, oursSQLite, riverPlain, riverTuned}

func onPostgres(peer string) bool { return peer != oursSQLite }

// payload is the value of every timer, on every peer.
type payload struct {
	Order int `json:"order"`
}

// Kind makes payload a job of River's.
func (payload) Kind() string { return "expire" }

// queue is one library on one database. Timers go by number.
type queue interface {
	set(ctx context.Context, id int, at time.Time) error
	// setMany sets the timers from first up to end, not included, in one call.
	setMany(ctx context.Context, first, end int, at func(id int) time.Time) error
	// index does, untimed, what the peer needs before cancel, reset or dueOf.
	index(ctx context.Context) error
	// cancel and reset fail if the timer was not pending.
	cancel(ctx context.Context, id int) error
	reset(ctx context.Context, id int, at time.Time) error
	dueOf(ctx context.Context, id int) (time.Time, error)
	// unfinished counts the stored timers that have yet to succeed.
	unfinished(ctx context.Context) (int, error)
	// run handles timers until ctx ends, and then records their outcomes.
	run(ctx context.Context, handle func(id int)) error
	close() error
}

func open(ctx context.Context, o order, counted bool) (queue, error) {
	if o.Peer == riverPlain || o.Peer == riverTuned {
		return openRiver(ctx, o.Database, o.Peer == riverTuned)
	}
	return openOurs(ctx, o, counted)
}
