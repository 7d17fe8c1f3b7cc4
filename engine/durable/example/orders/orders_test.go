package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/punctual/punctual/engine/durable"
	"github.com/punctual/punctual/internal/pgtest"
)

func onBothStores(t *testing.T, test func(t *testing.T, store string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "my orders?.db")) })
	t.Run("postgres", func(t *testing.T) {
		server, err := pgtest.Start(pgtest.Options{NoSync: true})
		pgtest.Check(t, err)
		t.Cleanup(func() { must(t, server.Close()) })
		test(t, server.URL())
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type replica struct {
	*testing.T
	url  string
	stop func()
}

func start(t *testing.T, store string, hold time.Duration) replica {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		ended <- serve(ctx, listener, store, hold)
		_ = listener.Close()
	}()
	stop := sync.OnceFunc(func() { cancel(); must(t, <-ended) })
	t.Cleanup(stop)
	return replica{t, "http://" + listener.Addr().String() + "/orders/", stop}
}

func (r replica) do(method, path string) (int, string) {
	r.Helper()
	request, err := http.NewRequest(method, r.url+path, nil)
	must(r.T, err)
	response, err := http.DefaultClient.Do(request)
	must(r.T, err)
	body, err := io.ReadAll(response.Body)
	must(r.T, err)
	must(r.T, response.Body.Close())
	return response.StatusCode, string(body)
}

func (r replica) want(method, path string, status int, text string) {
	r.Helper()
	if got, body := r.do(method, path); got != status || !strings.Contains(body, text) {
		r.Fatalf("%s %s: %d %s; want %d with %q", method, path, got, body, status, text)
	}
}

func TestOrders(t *testing.T) {
	onBothStores(t, func(t *testing.T, store string) {
		first := start(t, store, time.Hour)
		for _, id := range []string{"paid", "held", "forgotten", "held"} {
			first.want("PUT", id, 200, `"unpaid"`)
		}
		first.want("POST", "paid/pay", 200, `"paid"`)
		first.want("POST", "paid/pay", 200, `"paid"`)
		first.want("POST", "paid/extend", 409, "is paid")
		first.want("POST", "held/extend", 200, `"unpaid"`)
		first.want("POST", "unknown/pay", 404, "no such")
		first.want("PUT", "a%00b", 400, "ID")
		first.stop()

		// While no replica runs, one hold ends, and a stale handler runs for two others.
		db, err := openDatabase(t.Context(), store)
		must(t, err)
		s, err := newShop(t.Context(), db, time.Hour)
		must(t, err)
		if stats, err := s.expiries.Stats(t.Context()); err != nil || stats.Pending != 2 {
			t.Fatalf("two orders are unpaid, but the timers are %+v, %v", stats, err)
		}
		for _, id := range []string{"paid", "held"} {
			must(t, s.expire(t.Context(), durable.Timer[expiry]{Key: id, Value: expiry{Hold: 1}}))
		}
		_, err = s.expiries.Reset(t.Context(), "forgotten", 0)
		must(t, err)
		must(t, db.close())

		second := start(t, store, time.Millisecond)
		second.want("PUT", "new", 200, `"new"`)
		for _, id := range []string{"forgotten", "new"} {
			for polls := 0; polls < 6000; polls++ {
				if _, body := second.do("GET", id); strings.Contains(body, "expired") {
					break
				}
				time.Sleep(10 * time.Millisecond)
			}
			second.want("POST", id+"/pay", 409, "is expired")
		}
		second.want("GET", "paid", 200, `"state":"paid"`)
		second.want("GET", "held", 200, `"unpaid"`)
	})
}
