package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/punctual/punctual/engine/durable/internal/store"
)

// connection is a *sql.Conn or a *sql.Tx.
type connection interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// session runs the statements of one call on one connection, and prepares each
// text once.
//
// It checks its context between statements, and never passes it to the driver:
// that would interrupt a statement, and SQLite then rolls back the whole
// transaction, which may be the caller's.
type session struct {
	ctx      context.Context
	conn     connection
	now      store.Time
	prepared map[string]*sql.Stmt
}

func (b *backend) newSession(ctx context.Context, conn connection) *session {
	return &session{ctx: ctx, conn: conn, now: b.clock(), prepared: map[string]*sql.Stmt{}}
}

// do calls f, and then frees the statements that it prepared.
func (s *session) do(f func(*session) error) error {
	defer func() {
		for _, statement := range s.prepared {
			_ = statement.Close() // it could only repeat an error that f has seen
		}
		clear(s.prepared)
	}()
	return f(s)
}

// savepoint keeps f's changes to an open transaction only if it returns nil.
func (s *session) savepoint(f func(*session) error) error {
	// Outside a transaction, releasing a savepoint would commit. BEGIN succeeds only there.
	if s.script("BEGIN") == nil {
		return errors.Join(errors.New("SQLite has rolled back the transaction after an earlier error; begin another"), s.script("ROLLBACK"))
	}
	if err := s.script("SAVEPOINT punctual"); err != nil {
		return err
	}
	if err := f(s); err != nil {
		return errors.Join(err, s.script("ROLLBACK TO punctual; RELEASE punctual"))
	}
	return s.script("RELEASE punctual")
}

// script runs statements that have no arguments, even if the context has ended.
func (s *session) script(statements string) error {
	_, err := s.conn.ExecContext(context.Background(), statements)
	return err
}

func (s *session) prepare(text string) (*sql.Stmt, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	if statement := s.prepared[text]; statement != nil {
		return statement, nil
	}
	statement, err := s.conn.PrepareContext(context.Background(), text)
	if err == nil {
		s.prepared[text] = statement
	}
	return statement, err
}

// exec runs a statement, and reports whether it changed a row.
func (s *session) exec(text string, args ...any) (changed bool, err error) {
	statement, err := s.prepare(text)
	if err != nil {
		return false, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// query runs a statement, and calls scan for each row of its answer.
func (s *session) query(text string, args []any, scan func(store.Scanner) error) error {
	statement, err := s.prepare(text)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	return store.ScanAll(rows, scan)
}

// get runs a statement whose answer has one row or none.
func (s *session) get(text string, args []any, dest ...any) (found bool, err error) {
	err = s.query(text, args, func(row store.Scanner) error {
		found = true
		return row.Scan(dest...)
	})
	return found, err
}
