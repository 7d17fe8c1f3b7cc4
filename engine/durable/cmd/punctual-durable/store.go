package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/punctual/punctual/engine/durable"
	"github.com/punctual/punctual/engine/durable/postgres"
	"github.com/punctual/punctual/engine/durable/sqlite"
)

const (
	defaultStore  = "punctual.db"
	storeVariable = "PUNCTUAL_STORE"
	// openTimeout turns a server that never answers into an error.
	openTimeout = 30 * time.Second
)

// A value stays JSON text, so the command works on any program's queue.
type (
	queue = durable.Queue[json.RawMessage]
	timer = durable.Timer[json.RawMessage]
)

// options holds the flags that every command has.
type options struct {
	store, queue, schema string
	json                 bool
}

func (o *options) define(flags *pflag.FlagSet) {
	// The variable is not the flag's default, which help would print with its password.
	flags.StringVar(&o.store, "store", "", "the `STORE`: an SQLite file or a PostgreSQL URL (default: $"+storeVariable+", or "+defaultStore+")")
	flags.StringVar(&o.queue, "queue", "default", "the queue's `NAME`")
	flags.StringVar(&o.schema, "schema", "", "the `NAME` of PostgreSQL's schema (default \"punctual\")")
	flags.BoolVar(&o.json, "json", false, "print lines of JSON")
}

// address is where a store is. One of its fields is set.
type address struct{ file, url string }

var (
	postgresScheme = regexp.MustCompile(`(?i)^postgres(ql)?://`)
	postgresPairs  = regexp.MustCompile(`(?i)(^|\s)(host|hostaddr|port|dbname|user|password|service)\s*=`)
	// A URL that is mistyped, or meant for another program, must not become a
	// file that has a password in its name. A colon before a slash is a drive.
	otherAddress = regexp.MustCompile(`(?i)://|^(postgres\w*|jdbc|sqlite\d?|file):|^[^/\\]+:[^/\\].*@|^:memory:$|\b(password|pwd)=`)
	// An @ that is not the first thing to end the user and password.
	strayAt = regexp.MustCompile(`[/?#@].*@`)
)

// parseAddress tells a URL from a file. Its errors never quote text.
func parseAddress(text string) (address, error) {
	trimmed := strings.TrimSpace(text)
	scheme := postgresScheme.FindString(trimmed)
	switch {
	case trimmed == "" || trimmed == "-":
		return address{}, errors.New("the store is not named; write a file such as timers.db, or a URL such as postgres://user@host/database")
	case scheme != "" && strayAt.MatchString(trimmed[len(scheme):]):
		return address{}, errors.New("the store's URL is ambiguous; in a user or a password, write @ as %40, / as %2F, ? as %3F and # as %23")
	case scheme != "":
		return address{url: strings.ToLower(scheme) + trimmed[len(scheme):]}, nil
	case postgresPairs.MatchString(trimmed) && !strings.Contains(trimmed, ";"):
		return address{url: trimmed}, nil
	case otherAddress.MatchString(trimmed):
		return address{}, errors.New("the store is neither a plain file name nor a PostgreSQL URL; write timers.db, or postgres://user@host/database")
	}
	return address{file: trimmed}, nil
}

// How a command treats a store that does not exist yet. Those that only read or
// remove refuse it, so that a mistyped name does not pass for an empty store.
const (
	create    = true
	mustExist = false
)

func (o *options) open(cmd *cobra.Command, create bool) (*durable.Store, error) {
	text := o.store
	if !cmd.Flags().Changed("store") {
		text = cmp.Or(os.Getenv(storeVariable), defaultStore)
	}
	at, err := parseAddress(text)
	if err != nil {
		return nil, err
	}
	if at.file == "" {
		return o.openPostgres(cmd.Context(), at.url, create)
	}
	if o.schema != "" {
		return nil, errors.New("--schema is for PostgreSQL, but the store is a file; leave it out, or give --store a URL")
	}
	if _, err := os.Stat(at.file); !create && errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %q; name another with --store, or create it with set or migrate", at.file)
	}
	return sqlite.Open(cmd.Context(), at.file)
}

func (o *options) openPostgres(ctx context.Context, url string, create bool) (*durable.Store, error) {
	// The parser's own error quotes the URL, and cannot always find its password.
	if _, err := pgconn.ParseConfig(url); err != nil {
		return nil, errors.New("the store's URL cannot be read; write it as postgres://user:password@host:5432/database?sslmode=require, with % as %25 and a space as %20")
	}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	store, err := postgres.Open(ctx, url, postgres.Options{Schema: o.schema, NoMigrate: !create})
	_, refused := errors.AsType[*pgconn.ConnectError](err)
	if _, broken := errors.AsType[net.Error](err); refused || broken {
		return nil, failed(err)
	}
	return store, err
}

// withQueue opens the queue for as long as use lasts. An error of use is a failure.
func (o *options) withQueue(cmd *cobra.Command, create bool, use func(context.Context, *queue) error) error {
	if err := checkKey("--queue", o.queue); err != nil {
		return err
	}
	store, err := o.open(cmd, create)
	if err != nil {
		return err
	}
	// With one worker, watch prints in order of deadline, and claims no timer
	// before the last is written. A write ignores its context, so it needs no grace.
	q, err := durable.NewQueue[json.RawMessage](store, o.queue, durable.Options{
		Workers: 1, Grace: time.Millisecond, Logger: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)),
	})
	if err == nil {
		err = use(cmd.Context(), q)
	}
	return failed(errors.Join(err, store.Close()))
}

func (o *options) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate",
		Short: "Create the tables, or upgrade them",
		Long: `Create the tables, or upgrade them.

set and watch do so too. Run it apart where the program's own account may not
change tables. It can be run again, and beside programs that use the store.`,
		Example: "  punctual-durable migrate --store postgres://admin@localhost/shop",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.withQueue(cmd, create, func(context.Context, *queue) error {
				return o.print(cmd, map[string]string{"result": "current"}, "the tables are up to date")
			})
		},
	}
}
