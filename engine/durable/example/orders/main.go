// Orders is a small shop whose unpaid orders expire, even if it is killed and
// restarted meanwhile. On PostgreSQL any number of replicas may run.
//
//	go run ./example/orders -hold 10s
//	go run ./example/orders -store postgres://app@localhost/shop
//
//	curl -X PUT  localhost:8080/orders/42        # place an order
//	curl -X POST localhost:8080/orders/42/extend # start its hold again
//	curl -X POST localhost:8080/orders/42/pay
//	curl         localhost:8080/orders/42
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

func main() {
	store := flag.String("store", "orders.db", "an SQLite file or a PostgreSQL URL")
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	hold := flag.Duration("hold", 30*time.Minute, "how long an order may stay unpaid")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	listener, err := net.Listen("tcp", *listen)
	if err == nil {
		log.Printf("serving on http://%s", listener.Addr())
		err = serve(ctx, listener, *store, *hold)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// serve answers requests and expires orders until ctx ends.
func serve(ctx context.Context, listener net.Listener, store string, hold time.Duration) (err error) {
	db, err := openDatabase(ctx, store)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.close()) }()
	s, err := newShop(ctx, db, hold)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.expiries.Run(ctx, s.expire) })
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		return server.Shutdown(context.WithoutCancel(ctx))
	})
	return group.Wait()
}
