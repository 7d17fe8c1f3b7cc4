package durable_test

import (
	"context"
	"database/sql"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/punctual/punctual/engine/calendar"
	"github.com/punctual/punctual/engine/durable"
	"github.com/punctual/punctual/engine/durable/postgres"
	"github.com/punctual/punctual/engine/durable/sqlite"
)

// changeAll makes every kind of change to the timers of fourStates.
func changeAll(t *testing.T, q *durable.Queue[string]) {
	const odd = `{"a,b"}\ NULL'` // means something in an array's literal
	check(t, q.SetAt(bg, odd, odd, far))
	check(t, q.SetMany(bg, entries(2, far)))
	equal(t, "Add", must(q.Add(bg, "NULL", "", time.Hour))(t), true)
	check(t, q.Every(bg, "every", "", time.Hour))
	check(t, q.Cron(bg, "cron", "", must(calendar.Parse("@yearly", nil))(t)))
	equal(t, "Reset", must(q.ResetAt(bg, "pending", far.Add(time.Hour)))(t), durable.Applied)
	equal(t, "Cancel", must(q.Cancel(bg, "retrying"))(t), durable.Started)
	equal(t, "Revive", must(q.Revive(bg, "dead"))(t), true)
	equal(t, "the value", get(t, q, odd).Value, odd)
	equal(t, "keys", len(keys(t, q)), 8)
	equal(t, "pending timers", must(q.Stats(bg))(t).Pending, 8)
}

func commitOrRollBack(t *testing.T, d *database, begin func() (tx durable.Tx, commit, rollBack func() error)) {
	q, m, running := fourStates(t, d)
	running.result <- nil
	m.stop()
	before := durable.Stats{Pending: 1, Retrying: 1, Dead: 1}

	tx, _, rollBack := begin()
	changeAll(t, q.In(tx))
	equal(t, "Stats outside", must(q.Stats(bg))(t), before)
	refused(t, q.In(tx).Run(bg, func(context.Context, timer) error { return nil }), "transaction")
	check(t, rollBack())
	equal(t, "Stats after the rollback", must(q.Stats(bg))(t), before)
	equal(t, "Due after the rollback", get(t, q, "pending").Due, far)
	if q.In(tx).Set(bg, "k", "", 0) == nil {
		t.Error("a finished transaction took a change")
	}

	tx, commit, _ := begin()
	changeAll(t, q.In(tx))
	check(t, commit())
	equal(t, "pending timers after the commit", must(q.Stats(bg))(t).Pending, 8)
}

func TestAChangeTakesEffectIfItsTransactionCommits(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		commitOrRollBack(t, d, func() (durable.Tx, func() error, func() error) {
			tx, in := d.begin()
			return in, tx.Commit, tx.Rollback
		})
	})
}

func TestATransactionOfPgx(t *testing.T) {
	t.Parallel()
	d := newPostgres(t)
	pool := must(pgxpool.New(bg, d.URL))(t)
	t.Cleanup(pool.Close)
	commitOrRollBack(t, d, func() (durable.Tx, func() error, func() error) {
		tx := must(pool.Begin(bg))(t)
		t.Cleanup(func() { _ = tx.Rollback(bg) })
		must(tx.Exec(bg, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))(t)
		return postgres.Tx(tx), func() error {
			var changed int
			check(t, tx.QueryRow(bg, `SELECT count(*) FROM pg_settings WHERE source = 'session' AND name <> 'transaction_isolation'`).Scan(&changed))
			equal(t, "settings changed in the caller's transaction", changed, 0)
			return tx.Commit(bg)
		}, func() error { return tx.Rollback(bg) }
	})
}

func TestATransactionThatCommitsLate(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		q := d.queue(durable.Options{})
		m := startManual(t, q)
		m.none(q, 0) // moves the cursor past the deadline below

		tx, in := d.begin()
		check(t, q.In(in).SetAt(bg, "late", "", longAgo))
		time.Sleep(100 * time.Millisecond)
		before := time.Now()
		check(t, q.In(in).Set(bg, "far", "", time.Hour))
		within(t, get(t, q.In(in), "far").Due, before, time.Now(), time.Hour) // not from the transaction's start
		equal(t, "calls before the commit", len(m.calls), 0)
		check(t, tx.Commit())
		m.next("late")
	})
}

func TestACancelThatIsRolledBackDelaysItsTimer(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		q := d.queue(durable.Options{})
		check(t, q.Set(bg, "k", "", 0))
		tx, in := d.begin()
		equal(t, "Cancel", must(q.In(in).Cancel(bg, "k"))(t), durable.Applied)
		m := startManual(t, q)
		time.Sleep(300 * time.Millisecond)
		equal(t, "calls during the transaction", len(m.calls), 0)
		check(t, tx.Rollback())
		equal(t, "the attempt", m.next("k").Attempt, 1)
	})
}

func TestATransactionOfTheWrongKindIsAnError(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		q := d.queue(durable.Options{})
		tx, _ := d.begin()
		other, want := sqlite.Tx(tx), "postgres.Tx"
		if d.Path != "" {
			other, want = postgres.SQLTx(tx), "sqlite.Tx"
		}
		for _, wrong := range []durable.Tx{other, {}, sqlite.Tx(nil), postgres.Tx(nil), postgres.SQLTx(nil)} {
			refused(t, q.In(wrong).Set(bg, "k", "", 0), want)
			_, err := q.In(wrong).Stats(bg)
			refused(t, err, want)
		}
	})
}

// After some errors, such as a full disk, SQLite ends a transaction without telling database/sql.
func TestATransactionThatSQLiteRolledBackTakesNoChange(t *testing.T) {
	t.Parallel()
	d := newSQLite(t)
	q := d.queue(durable.Options{})
	tx, in := d.begin()
	_, err := tx.Exec(`INSERT OR ROLLBACK INTO punctual_format VALUES (NULL)`)
	refused(t, err, "NOT NULL")
	refused(t, q.In(in).Set(bg, "k", "", 0), "rolled back")
	refused(t, tx.Commit(), "no transaction")
	equal(t, "the timer is there", has(t, q, "k"), false)
}

func TestSQLiteInTheCallersDatabase(t *testing.T) {
	t.Parallel()
	for name, connections := range map[string]int{"one connection": 1, "any number": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := must(sql.Open("sqlite", newSQLite(t).Path))(t) // no WAL, and no busy timeout
			defer func() { check(t, db.Close()) }()
			db.SetMaxOpenConns(connections)
			must(db.Exec(`CREATE TABLE orders (id)`))(t)
			s := must(sqlite.New(bg, db))(t)
			q := queueOf[string](t, s, "q", durable.Options{Workers: 3})
			var seen tally
			r := start(t, q, seen.handler(t))
			check(t, q.SetMany(bg, entries(30, longAgo)))
			awaitEmpty(t, q)
			r.stop()
			equal(t, "timers that ran", seen.keys(), 30)
			check(t, s.Close())

			var others, mode string
			check(t, db.QueryRow(`SELECT group_concat(name) FROM sqlite_master WHERE tbl_name NOT LIKE 'punctual\_%' ESCAPE '\'`).Scan(&others))
			check(t, db.QueryRow(`PRAGMA journal_mode`).Scan(&mode))
			equal(t, "the other tables, and the journal's mode", others+" "+mode, "orders delete")
		})
	}
}

func TestHandlersThatUseUpThePoolKeepTheirLeases(t *testing.T) {
	t.Parallel()
	d := newPostgres(t)
	pool := must(pgxpool.New(bg, d.URL+"&pool_max_conns=1"))(t)
	defer pool.Close()
	s := must(postgres.New(bg, pool, postgres.Options{Schema: d.Schema}))(t)
	q := queueOf[string](t, s, "q", durable.Options{Lease: time.Second})
	check(t, q.Set(bg, "k", "", 0))
	conn := must(pool.Acquire(bg))(t)
	m := startManual(t, q)
	m.next("k")
	first := d.number(`SELECT lease FROM punctual_timers`)
	until(t, "a renewal", func() bool { return d.number(`SELECT lease FROM punctual_timers`) > first })
	conn.Release()
	check(t, s.Close())
	check(t, pool.Ping(bg)) // the pool is the caller's to close
}
