package integration

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/punctual/punctual/engine/adapter/otelmetrics"
	"github.com/punctual/punctual/engine/adapter/promcollector"
	"github.com/punctual/punctual/engine/delayqueue"
	"github.com/punctual/punctual/engine/executor"
	"github.com/punctual/punctual/engine/keyed"
)

func TestExecutor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := must(executor.New(executor.Options{MaxPending: 9}))
		defer x.ShutdownNow()
		do := func(n int, d time.Duration, task func(context.Context) error) {
			for range n {
				must(executor.Do(x, d, task))
			}
			synctest.Wait()
		}
		succeed := func(context.Context) error { return nil }
		// Two runs, the first of which overruns so far that some are skipped.
		must(must(executor.Repeat(x, executor.Plan{Period: time.Second, Runs: 2}, func(context.Context) error {
			time.Sleep(20500 * time.Millisecond)
			return nil
		})).Wait(t.Context()))
		do(4, 0, func(context.Context) error { return errors.New("on purpose") })
		for range 5 {
			must(executor.Do(x, time.Hour, succeed)).Cancel()
		}
		time.Sleep(time.Second)
		do(3, 0, func(ctx context.Context) error { <-ctx.Done(); return nil })
		do(6, time.Hour, succeed)
		time.Sleep(time.Second)
		for range 7 {
			if _, err := executor.Do(x, 0, succeed); !errors.Is(err, executor.ErrFull) {
				t.Fatal(err)
			}
		}

		b := newBoth()
		b.direct.MustRegister(promcollector.NewExecutor("mail", x))
		must(otelmetrics.ObserveExecutor(b.provider, "mail", x))
		want(t, b.scrape(t), "mail", "punctual_executor_", map[string]float64{
			"completed_total": 2, "running_tasks": 3, "failed_total": 4, "canceled_total": 5,
			"pending_tasks": 6, "rejected_total": 7, "missed_total": 19,
		})
	})
}

func TestKeyedTimersShareARegistry(t *testing.T) {
	b := newBoth()
	sizes := map[string]int{"sessions": 3, `"a\b"` + "\n名前": 5}
	for name, size := range sizes {
		timers := must(keyed.New(func(int, string) {}, keyed.Options{}))
		defer timers.Close()
		for key := range size {
			if _, _, err := timers.Set(key, "", time.Hour); err != nil {
				t.Fatal(err)
			}
		}
		b.direct.MustRegister(promcollector.NewKeyed(name, timers))
		must(otelmetrics.ObserveKeyed(b.provider, name, timers))
	}
	for name, size := range sizes {
		want(t, b.scrape(t), name, "punctual_keyed_", map[string]float64{"keys": float64(size)})
	}
}

func TestDelayQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := must(delayqueue.New[int](delayqueue.Options{}))
		b := newBoth()
		b.direct.MustRegister(promcollector.NewDelayQueue("retries", q))
		must(otelmetrics.ObserveDelayQueue(b.provider, "retries", q))
		has := func(items, behind float64) {
			t.Helper()
			want(t, b.scrape(t), "retries", "punctual_delayqueue_", map[string]float64{"items": items, "behind_seconds": behind})
		}
		has(0, 0)
		must(q.Offer(1, time.Minute))
		must(q.Offer(2, time.Hour))
		has(2, 0)
		time.Sleep(90 * time.Second)
		has(2, 30)
		q.Close()
		has(0, 0)
	})
}

func TestBadArgumentsFailToRegister(t *testing.T) {
	q := must(delayqueue.New[int](delayqueue.Options{}))
	defer q.Close()
	for _, c := range []struct {
		name  string
		q     *delayqueue.Queue[int]
		cause string
	}{{"", q, "not empty"}, {"\xff", q, "UTF-8"}, {"q", nil, "is nil"}} {
		b := newBoth()
		_, otelErr := otelmetrics.ObserveDelayQueue(b.provider, c.name, c.q)
		for _, err := range []error{otelErr, b.direct.Register(promcollector.NewDelayQueue(c.name, c.q))} {
			if err == nil || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("the name %q gave %v, want an error that says %q", c.name, err, c.cause)
			}
		}
	}
}
