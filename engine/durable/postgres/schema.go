package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/punctual/punctual/engine/durable/internal/store"
)

// upgrades[n] takes the tables from format n to n+1. A released entry never
// changes. Package store explains the columns.
//
// The primary key begins with the key, and the other index is partial, so that
// neither can serve the other's lookups, whatever the statistics say. Each page
// keeps room for a second version of all its rows, so that a claim leaves the
// indexes alone even where they are due together. Vacuum starts after 2% of the
// rows have changed in place of 20%, and does not lock the table to shorten it.
var upgrades = [store.Format]string{`
CREATE TABLE {schema}.punctual_format (format integer PRIMARY KEY);
INSERT INTO {schema}.punctual_format VALUES (0);
CREATE TABLE {schema}.punctual_timers (
	due        bigint NOT NULL,
	wake       bigint,
	lease      bigint,
	holder     bigint,
	began      bigint,
	origin     bigint,
	attempt    integer NOT NULL DEFAULT 0,
	excused    integer NOT NULL DEFAULT 0,
	key        text COLLATE "C" NOT NULL,
	queue      text COLLATE "C" NOT NULL,
	schedule   text NOT NULL DEFAULT '',
	last_error text NOT NULL DEFAULT '',
	value      text NOT NULL,
	PRIMARY KEY (key, queue)
) WITH (fillfactor = 45, autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = false);
CREATE INDEX punctual_timers_wake ON {schema}.punctual_timers (queue, wake, key) WHERE wake IS NOT NULL;
CREATE TABLE {schema}.punctual_cancelled (holder bigint PRIMARY KEY, lease bigint NOT NULL);`,
}

// migrationLock is the advisory lock under which tables are made or upgraded.
// It is "punctual" in ASCII, and must be the same in every release.
const migrationLock = 0x70756e637475616c

// migrate creates or upgrades the tables. Where they are current it only reads,
// so a role without the right to create them can open the store.
func (b *backend) migrate(ctx context.Context, schema string, forbidden bool) error {
	// In READ COMMITTED, the second look sees what the lock's last holder has done.
	return pgx.BeginTxFunc(ctx, b.calls, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		found, _, err := b.format(ctx, tx, schema)
		switch {
		case err != nil || found == store.Format:
			return err
		case forbidden && found == 0:
			return fmt.Errorf("the schema %q has no timer tables, and Options.NoMigrate is set; create them with punctual-durable migrate", schema)
		case forbidden:
			return fmt.Errorf("the tables have format %d, and Options.NoMigrate is set; upgrade them to %d with punctual-durable migrate", found, store.Format)
		}
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1), `+syncSQL, int64(migrationLock)); err != nil {
			return err
		}
		found, hasSchema, err := b.format(ctx, tx, schema)
		if err != nil {
			return err
		}
		script := ""
		if !hasSchema { // IF NOT EXISTS would need the right to create one, even where it exists
			script = `CREATE SCHEMA {schema};`
		}
		for _, upgrade := range upgrades[found:] {
			script += upgrade
		}
		script += fmt.Sprintf(`UPDATE {schema}.punctual_format SET format = %d`, store.Format)
		return tx.Conn().PgConn().Exec(ctx, b.names.Replace(script)).Close()
	})
}

// format returns the format of the tables, 0 if there are none, or an error if
// this release cannot open them.
func (b *backend) format(ctx context.Context, tx pgx.Tx, schema string) (found int, hasSchema bool, err error) {
	var hasTable bool
	err = tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = $1::text),
		EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = $1::text AND tablename = 'punctual_format')`,
		schema).Scan(&hasSchema, &hasTable)
	if err != nil || !hasTable {
		return 0, hasSchema, err
	}
	if err := tx.QueryRow(ctx, b.names.Replace(`SELECT format FROM {schema}.punctual_format`)).Scan(&found); err != nil {
		return 0, true, fmt.Errorf("read the format: %w", err)
	}
	return found, true, store.CheckFormat(found)
}
