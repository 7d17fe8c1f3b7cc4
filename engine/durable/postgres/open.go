// Package postgres keeps durable timers in PostgreSQL, for any number of machines.
//
// Calls use the store's pool. While a queue runs, the store also opens up to
// seven connections of its own, usually three or four, so that handlers which
// use up the pool cannot keep leases from being renewed.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/punctual/punctual/engine/durable"
	"github.com/punctual/punctual/engine/durable/internal/store"
)

// Options configures a store. The zero value suits most services.
type Options struct {
	// Schema holds the tables. It is taken as it is, upper case included, and
	// has at most 63 bytes. "" means "punctual".
	Schema string

	// ListenURL is a direct address of the same database, for LISTEN, where the
	// pool goes through pgbouncer in transaction mode. Without it, a timer that
	// another process sets less than 2 s ahead can then be up to 1.5 s late.
	ListenURL string

	// NoMigrate makes missing or old tables an error. Otherwise they are created
	// or upgraded, which several processes may do at once.
	NoMigrate bool
}

const maxSchemaBytes = 63

// Open connects to the database at url, which is a URL or a list of
// keyword=value settings, as pgxpool.ParseConfig reads them. It prepares
// statements only on connections that reach the server directly, and so works
// through pgbouncer in transaction mode. A default_query_exec_mode in url
// overrides that choice.
//
// Tables of a newer format are refused and left untouched.
func Open(ctx context.Context, url string, o Options) (*durable.Store, error) {
	config, err := parse("the URL", url)
	if err != nil {
		return nil, explain(err)
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, explain(err)
	}
	s, err := open(ctx, pool, true, o)
	return s, explain(err)
}

// New is [Open] with the caller's pool, whose settings the store's own
// connections copy. Closing the store leaves the pool open. Behind pgbouncer,
// the pool needs pgx.QueryExecModeCacheDescribe, as other users of it do.
func New(ctx context.Context, pool *pgxpool.Pool, o Options) (*durable.Store, error) {
	if pool == nil {
		return nil, errors.New("durable: postgres.New needs a pool, and got nil")
	}
	s, err := open(ctx, pool, false, o)
	return s, explain(err)
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("durable: open the PostgreSQL store: %w", err)
}

func open(ctx context.Context, pool *pgxpool.Pool, owned bool, o Options) (*durable.Store, error) {
	schema := cmp.Or(o.Schema, "punctual")
	b := newBackend(pool, owned, schema)
	if err := b.start(ctx, schema, o); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return (*durable.Store)(store.New(b)), nil
}

func (b *backend) start(ctx context.Context, schema string, o Options) (err error) {
	if err := store.CheckName("schema", schema, maxSchemaBytes); err != nil {
		return err
	}
	if b.runs, err = ownPool(b.calls.Config(), runConnections); err != nil {
		return err
	}
	listen := b.calls.Config()
	if o.ListenURL != "" {
		if listen, err = parse("Options.ListenURL", o.ListenURL); err != nil {
			return err
		}
	}
	if b.listens, err = ownPool(listen, 1); err != nil {
		return err
	}
	return b.migrate(ctx, schema, o.NoMigrate)
}

// ownPool returns a pool that connects only when it is used.
func ownPool(config *pgxpool.Config, size int32) (*pgxpool.Pool, error) {
	config.MaxConns, config.MinConns, config.MinIdleConns = size, 0, 0
	config.MaxConnIdleTime = time.Minute
	config.ConnConfig.OnNotification = nil // a handler of the caller's would take our hints
	return pgxpool.NewWithConfig(context.Background(), config)
}

// parse reads a connection string, which the error calls what. The error quotes
// none of it: in a malformed string, any part could belong to the password.
func parse(what, url string) (*pgxpool.Config, error) {
	url = strings.TrimSpace(url) // one that was read from a file ends in a newline
	config, err := pgxpool.ParseConfig(url)
	if err != nil || passwordSpills(url) {
		return nil, fmt.Errorf("%s is malformed, has a bad setting, or names a file that cannot be read; "+
			"write it as postgres://user:password@host:5432/database?sslmode=require, "+
			"with any @, /, ?, # or %% in the password percent-encoded", what)
	}
	if !strings.Contains(url, "default_query_exec_mode") {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		config.AfterConnect = markIfDirect
	}
	return config, nil
}

// passwordSpills reports whether a URL has an @ in its host or database. The
// likely cause is a password with an unescaped @ or /, whose rest would then be
// shown in the error of a failed connection.
func passwordSpills(url string) bool {
	if !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return false
	}
	_, rest, _ := strings.Cut(url, "://")
	if end := strings.IndexAny(rest, "@/"); end >= 0 {
		rest = rest[end+1:]
	}
	rest, _, _ = strings.Cut(rest, "?")
	return strings.Contains(rest, "@")
}
