package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	modernc "modernc.org/sqlite"
)

// sqliteStatements counts what this process has run through openCounted.
var sqliteStatements atomic.Int64

// statements returns how many statements the sample's database has run. BEGIN
// and COMMIT count on both kinds.
func statements(ctx context.Context, o order) (n int64, err error) {
	if !onPostgres(o.Peer) {
		return sqliteStatements.Load(), nil
	}
	// Asking through another database keeps this query out of the count.
	address, err := withDatabase(o.Database, "postgres")
	if err != nil {
		return 0, err
	}
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return 0, err
	}
	err = conn.QueryRow(ctx, `SELECT coalesce(sum(calls), 0)::bigint FROM pg_stat_statements
		WHERE dbid = (SELECT oid FROM pg_database WHERE datname = 'sample')`).Scan(&n)
	return n, errors.Join(err, conn.Close(ctx))
}

// openCounted opens an SQLite file through a driver that counts statements.
// Its connections offer only Prepare, so database/sql sends every statement
// through countedStmt.
func openCounted(path string) *sql.DB {
	return sql.OpenDB(countedFile(path + "?_pragma=journal_mode(WAL)&_pragma=busy_timeout(5000)"))
}

type countedFile string

func (countedFile) Driver() driver.Driver { return new(modernc.Driver) }

func (f countedFile) Connect(context.Context) (driver.Conn, error) {
	conn, err := f.Driver().Open(string(f))
	return countedConn{conn}, err
}

type countedConn struct{ driver.Conn }

func (c countedConn) Prepare(query string) (driver.Stmt, error) {
	stmt, err := c.Conn.Prepare(query)
	return countedStmt{stmt}, err
}

func (c countedConn) BeginTx(ctx context.Context, o driver.TxOptions) (driver.Tx, error) {
	sqliteStatements.Add(2) // BEGIN, and COMMIT or ROLLBACK
	return c.Conn.(driver.ConnBeginTx).BeginTx(ctx, o)
}

type countedStmt struct{ driver.Stmt }

func (s countedStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	sqliteStatements.Add(1)
	return s.Stmt.(driver.StmtExecContext).ExecContext(ctx, args)
}

func (s countedStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	sqliteStatements.Add(1)
	return s.Stmt.(driver.StmtQueryContext).QueryContext(ctx, args)
}
