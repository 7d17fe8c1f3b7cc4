package main

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/punctual/punctual/internal/pgtest"
)

// databases gives each sample an empty database, one at a time.
type databases struct {
	server  *pgtest.Server // nil without the server programs
	version string
}

// startServer starts PostgreSQL as it comes, so with fsync on. Only the
// databases that ask for it have their statements counted.
func (d *databases) startServer(ctx context.Context) (err error) {
	d.server, err = pgtest.Start(pgtest.Options{Settings: []string{
		"shared_preload_libraries=pg_stat_statements", "pg_stat_statements.track=none",
	}})
	if err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, d.server.URL())
	if err != nil {
		return err
	}
	d.version, _, _ = strings.Cut(conn.PgConn().ParameterStatus("server_version"), " ")
	return errors.Join(conn.Close(ctx), d.exec(ctx, "CREATE EXTENSION pg_stat_statements"))
}

func (d *databases) close() error {
	if d.server == nil {
		return nil
	}
	return d.server.Close()
}

// create returns the file or URL of an empty database for peer, and a function
// that removes it.
func (d *databases) create(ctx context.Context, peer string, counted bool) (address string, drop func() error, err error) {
	if !onPostgres(peer) {
		dir, err := os.MkdirTemp("", "punctual-bench-")
		return filepath.Join(dir, "timers.db"), func() error { return os.RemoveAll(dir) }, err
	}
	statements := []string{"CREATE DATABASE sample"}
	if counted {
		statements = append(statements, "ALTER DATABASE sample SET pg_stat_statements.track = 'top'")
	}
	if err := d.exec(ctx, statements...); err != nil {
		return "", nil, err
	}
	address, err = withDatabase(d.server.URL(), "sample")
	// The drop forces a checkpoint, so the next sample does not pay for this one's writes.
	return address, func() error { return d.exec(context.WithoutCancel(ctx), "DROP DATABASE sample WITH (FORCE)") }, err
}

func (d *databases) exec(ctx context.Context, statements ...string) error {
	conn, err := pgx.Connect(ctx, d.server.URL())
	if err != nil {
		return err
	}
	for _, sql := range statements {
		if _, err = conn.Exec(ctx, sql); err != nil {
			break
		}
	}
	return errors.Join(err, conn.Close(ctx))
}

func withDatabase(address, name string) (string, error) {
	u, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	u.Path = "/" + name
	return u.String(), nil
}
