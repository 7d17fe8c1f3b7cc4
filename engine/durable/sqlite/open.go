// Package sqlite keeps durable timers in a SQLite file, with no server and no cgo.
//
// Several processes on one machine may share the file, but SQLite has one
// writer at a time, so they wait for each other; package postgres serves that
// case better. For the same reason a write transaction that lasts half a lease
// can cost running handlers theirs. The database's clock is the machine's.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/punctual/punctual/engine/durable"
	"github.com/punctual/punctual/engine/durable/internal/store"
)

// Open opens the database in the file path, and creates that and its tables if
// need be. The path is a file name, not a DSN. The file is put in WAL mode, so
// it must be on a local disk, and every commit is synced.
//
// A file that is no database, or has tables of a newer format, is refused and
// left untouched.
func Open(ctx context.Context, path string) (*durable.Store, error) {
	b, err := openFile(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("durable: open the SQLite file %q: %w", path, err)
	}
	return (*durable.Store)(store.New(b)), nil
}

// New keeps timers in the caller's database, in tables whose names begin with
// punctual_, and creates those if need be. Timers are as durable as db's
// settings make them. Closing the store leaves db open.
//
// The driver must be that of modernc.org/sqlite, which this package registers
// as "sqlite". Leases are renewed through db, so handlers must not keep all of
// its connections busy.
func New(ctx context.Context, db *sql.DB) (*durable.Store, error) {
	if db == nil {
		return nil, errors.New("durable: sqlite.New needs a database, and got nil")
	}
	b := newBackend(db, db)
	if err := b.migrate(ctx); err != nil {
		return nil, fmt.Errorf("durable: open the SQLite database: %w", err)
	}
	return (*durable.Store)(store.New(b)), nil
}

// Tx wraps a transaction on the store's database, for [durable.Queue.In]. Begin
// it as IMMEDIATE (_txlock=immediate in the DSN) and with a busy timeout, or it
// can fail with SQLITE_BUSY while the store writes.
func Tx(tx *sql.Tx) durable.Tx { return durable.Tx(store.SQLiteTx(tx)) }

const (
	// fullfsync makes a sync reach the disk on macOS too. The size limit lets
	// the log shrink again after a large transaction.
	pragmas = "_pragma=synchronous(FULL)&_pragma=fullfsync(1)&_pragma=journal_size_limit(67108864)"

	readers = 4
)

func openFile(ctx context.Context, path string) (*backend, error) {
	dsn, err := dataSource(path)
	if err != nil {
		return nil, err
	}
	// All writes use one connection, whose cache no other's commit then empties.
	writer, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	reader, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	reader.SetMaxOpenConns(readers)
	reader.SetMaxIdleConns(readers)

	b := newBackend(writer, reader)
	b.owned = true
	if err := b.prepareFile(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// prepareFile checks the format first, because changing to WAL mode writes to the file.
func (b *backend) prepareFile(ctx context.Context) error {
	if _, err := b.readFormat(ctx); err != nil {
		return err
	}
	err := whileBusy(ctx, func() error {
		_, err := b.writer.ExecContext(ctx, "PRAGMA journal_mode = WAL")
		return err
	})
	if err != nil {
		return err
	}
	return b.migrate(ctx)
}

// dataSource returns the URI of the file path, in which no character of the
// name has a special meaning.
func dataSource(path string) (string, error) {
	if path == "" || strings.Contains(path, "\x00") {
		return "", errors.New("the name must not be empty, or contain NUL")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return "", err // SQLite would not say why it cannot open the file
	}
	// SQLite takes a file of one byte for an empty one, and would overwrite it.
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() == 1) {
		return "", errors.New("file is not a database")
	}
	path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/") // a drive letter follows a slash too
	return (&url.URL{Scheme: "file", Path: path, RawQuery: pragmas}).String(), nil
}
