package sqlite

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/punctual/punctual/engine/durable"
	"github.com/punctual/punctual/engine/durable/internal/store"
	"github.com/punctual/punctual/internal/testwait"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStepsOfTheDatabasesClock(t *testing.T) {
	ctx := t.Context()
	b, err := openFile(ctx, filepath.Join(t.TempDir(), "timers.db"))
	check(t, err)
	var step atomic.Int64
	now := func() time.Time { return time.Now().Round(0).Add(time.Duration(step.Load())) }
	b.clock = func() store.Time { return store.Time(now().UnixMicro()) }
	s := (*durable.Store)(store.New(b))
	defer func() { check(t, s.Close()) }()
	q, err := durable.NewQueue[int](s, "q", durable.Options{Lease: 24 * time.Hour})
	check(t, err)

	started := make(chan string, 10)
	go func() {
		_ = q.Run(ctx, func(_ context.Context, tm durable.Timer[int]) error {
			if now().Before(tm.Due) {
				tm.Key += ", early"
			}
			started <- tm.Key
			return nil
		})
	}()
	expect := func(key string, delay time.Duration) {
		t.Helper()
		if delay > 0 {
			check(t, q.Set(ctx, key, 0, delay))
		}
		if got := testwait.Receive(t, started, key); got != key {
			t.Fatalf("%s started, want %s", got, key)
		}
	}

	expect("before the step", time.Millisecond)
	check(t, q.Set(ctx, "across the steps", 0, time.Minute))
	step.Store(int64(-time.Hour))
	expect("behind the old cursor", 300*time.Millisecond)
	step.Store(int64(time.Hour))
	expect("across the steps", 0)
}

func TestOpenSyncsEveryCommit(t *testing.T) {
	b, err := openFile(t.Context(), filepath.Join(t.TempDir(), "timers.db"))
	check(t, err)
	defer func() { check(t, b.Close()) }()
	var settings string
	check(t, b.writer.QueryRow(`SELECT journal_mode || ' ' || synchronous FROM pragma_journal_mode, pragma_synchronous`).Scan(&settings))
	if settings != "wal 2" {
		t.Errorf("the settings are %q, want wal 2, which is FULL", settings)
	}
}
