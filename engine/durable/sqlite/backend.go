package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/punctual/punctual/engine/durable/internal/store"
)

type backend struct {
	writer, reader *sql.DB
	owned          bool              // Close closes them
	turn           chan struct{}     // holds a token during a write, so that ours queue in order and do not poll
	clock          func() store.Time // the database's clock
}

func newBackend(writer, reader *sql.DB) *backend {
	return &backend{
		writer: writer, reader: reader, turn: make(chan struct{}, 1),
		clock: func() store.Time { return store.Time(time.Now().UnixMicro()) },
	}
}

func (b *backend) Close() error {
	// DB.Close does not wait for a connection that is in use, so wait for a write here.
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	if !b.owned {
		return nil
	}
	return errors.Join(b.reader.Close(), b.writer.Close())
}

// SQLite has no way to tell another process of a change; sweeps find those.
func (*backend) Announce(string, store.Time)                                    {}
func (*backend) Listen(context.Context, func(string, store.Time), *slog.Logger) {}

// read calls f outside any transaction of ours. It may call it again.
func (b *backend) read(ctx context.Context, tx *store.Tx, f func(*session) error) error {
	if tx != nil {
		t, err := tx.SQLite()
		if err != nil {
			return err
		}
		return b.newSession(ctx, t).do(f)
	}
	return whileBusy(ctx, func() error {
		conn, err := b.reader.Conn(ctx)
		if err != nil {
			return err
		}
		defer release(conn)
		return b.newSession(ctx, conn).do(f)
	})
}

// write calls f with the write lock held, and keeps its changes only if it
// returns nil. It may call it again.
func (b *backend) write(ctx context.Context, tx *store.Tx, f func(*session) error) error {
	if tx != nil {
		return b.read(ctx, tx, func(s *session) error { return s.savepoint(f) })
	}
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return whileBusy(ctx, func() error {
		conn, err := b.writer.Conn(ctx)
		if err != nil {
			return err
		}
		defer release(conn)
		s := b.newSession(ctx, conn)
		if err := s.script("BEGIN IMMEDIATE"); err != nil {
			return err
		}
		s.now = b.clock() // taking the lock may have taken long
		if err = s.do(f); err == nil {
			err = s.script("COMMIT")
		}
		if err != nil {
			// This fails where SQLite has rolled back by itself, as it may on a full disk.
			_ = s.script("ROLLBACK")
		}
		return err
	})
}

// release gives conn back to its pool. That fails only if it is there already.
func release(conn *sql.Conn) { _ = conn.Close() }

// The pause between tries for another connection's lock grows to this. SQLite's
// own busy handler pauses for up to 100 ms, and does not heed a context.
const longestBusyPause = 4 * time.Millisecond

// whileBusy calls f until it no longer fails for a lock, or ctx ends.
func whileBusy(ctx context.Context, f func() error) error {
	for pause := longestBusyPause / 16; ; pause = min(2*pause, longestBusyPause) {
		err := f()
		failure, ok := errors.AsType[*sqlite.Error](err)
		if !ok || failure.Code()&0xff != codes.SQLITE_BUSY { // the low byte is the primary code
			return err
		}
		if !store.Sleep(ctx, pause) {
			return fmt.Errorf("%w while waiting: %w", ctx.Err(), err)
		}
	}
}
