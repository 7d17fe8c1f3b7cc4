package main

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/punctual/punctual/engine/durable"
	"github.com/punctual/punctual/engine/durable/postgres"
	"github.com/punctual/punctual/engine/durable/sqlite"
)

// database holds both the orders and their timers, so that one transaction can
// change both. Only this file knows which kind it is.
type database struct {
	sql    *sql.DB
	timers *durable.Store
	join   func(*sql.Tx) durable.Tx
	pool   *pgxpool.Pool // nil on SQLite
}

func openDatabase(ctx context.Context, store string) (db *database, err error) {
	db = new(database)
	if strings.HasPrefix(store, "postgres://") || strings.HasPrefix(store, "postgresql://") {
		if db.pool, err = pgxpool.New(ctx, store); err != nil {
			return nil, err
		}
		db.sql, db.join = stdlib.OpenDBFromPool(db.pool), postgres.SQLTx
		db.timers, err = postgres.New(ctx, db.pool, postgres.Options{})
	} else {
		// Writers wait their turn for the file, and each commit reaches the disk.
		const settings = "?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
		if db.sql, err = sql.Open("sqlite", "file:"+url.PathEscape(store)+settings); err != nil {
			return nil, err
		}
		db.join = sqlite.Tx
		db.timers, err = sqlite.New(ctx, db.sql)
	}
	if err != nil {
		return nil, errors.Join(err, db.close())
	}
	return db, nil
}

func (db *database) close() (err error) {
	if db.timers != nil {
		err = db.timers.Close()
	}
	err = errors.Join(err, db.sql.Close())
	if db.pool != nil {
		db.pool.Close()
	}
	return err
}
