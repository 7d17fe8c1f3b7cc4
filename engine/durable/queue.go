package durable

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/durable/internal/loop"
	"github.com/punctual/punctual/engine/durable/internal/store"
	"github.com/punctual/punctual/engine/internal/option"
	"github.com/punctual/punctual/engine/retry"
)

// Options configures [Queue.Run]. The zero value suits most services. Nothing
// here is stored, so replicas may differ.
type Options struct {
	// Workers is the most handlers at once in one Run. 0 means 100.
	Workers int

	// Lease is how long a dead process keeps a timer. A live one renews it for
	// as long as the handler runs. 0 means 10 s, and the least is 1 s.
	Lease time.Duration

	// Grace is how long handlers may go on once Run's context has ended. 0 means 5 s.
	Grace time.Duration

	// Retry decides when a handler that failed or panicked is called again.
	Retry retry.Policy

	// Engine wakes Run at each deadline, and must outlive it. Nil means the default engine.
	Engine *engine.Engine

	// Logger gets the faults that no call returns. Nil means slog.Default().
	Logger *slog.Logger
}

func (o Options) check() error {
	switch {
	case o.Workers < 0:
		return fmt.Errorf("Options.Workers is %d, and must not be negative", o.Workers)
	case o.Lease != 0 && o.Lease < minLease:
		return fmt.Errorf("Options.Lease is %v, and must be at least %v", o.Lease, minLease)
	case o.Grace < 0:
		return fmt.Errorf("Options.Grace is %v, and must not be negative", o.Grace)
	}
	if _, err := option.Engine(o.Engine); err != nil {
		return err
	}
	if err := o.Retry.Check(); err != nil {
		return fmt.Errorf("Options.Retry: %w", err)
	}
	return nil
}

// Queue is a named set of timers, with values of type T. Any goroutine may call
// any method at any time. Concurrent calls of one kind share a commit.
type Queue[T any] struct {
	store   *store.Store
	name    string
	options Options
	tx      *store.Tx // nil outside a caller's transaction
}

// NewQueue returns the queue with the given name, whose values are stored as
// JSON. It does not touch the database: a queue exists while it has timers.
func NewQueue[T any](s *Store, name string, o Options) (*Queue[T], error) {
	if s == nil || (*store.Store)(s).Backend() == nil {
		return nil, errors.New("durable: NewQueue needs a store from package sqlite or postgres")
	}
	if err := cmp.Or(store.CheckName("queue name", name, maxNameBytes), o.check()); err != nil {
		return nil, fmt.Errorf("durable: %w", err)
	}
	return &Queue[T]{store: (*store.Store)(s), name: name, options: o}, nil
}

// In returns the same queue inside the caller's transaction, which must be on
// the store's database. A change takes effect if and only if that commits, and
// locks its timer until then. If the deadline has passed or is very near by
// then, the timer starts within 1.5 s.
func (q *Queue[T]) In(tx Tx) *Queue[T] {
	in := *q
	in.tx = (*store.Tx)(&tx)
	return &in
}

// Run calls handle for each timer that comes due, the earliest first, each on a
// goroutine of its own. Any number of processes may run a queue at once. Run
// blocks, and outlasts any outage of the database.
//
// A nil result deletes the timer. After an error or a panic it is retried by
// Options.Retry, and after the last attempt it stays as [Dead]. An attempt that
// a dead process cut short counts too, and so does a value that does not decode.
//
// The handler's context has the values of ctx. It ends if the timer is
// cancelled, and before another process can take the timer if its lease cannot
// be renewed; the handler's result is ignored then. [context.Cause] tells why.
//
// When ctx ends, Run claims no more, gives handlers Options.Grace, then ends
// their contexts and waits for them. An attempt that fails after that does not
// count against the policy, and is due again at once. Run tries for at most one
// lease to record the outcomes, and returns nil.
func (q *Queue[T]) Run(ctx context.Context, handle func(context.Context, Timer[T]) error) error {
	if q.tx != nil {
		return errors.New("durable: Run cannot be part of a transaction; call it on the queue from NewQueue")
	}
	if handle == nil {
		return errors.New("durable: Run needs a handler, and got nil")
	}
	o := q.options
	return loop.Run(ctx, loop.Config{
		Store:   q.store,
		Queue:   q.name,
		Workers: cmp.Or(o.Workers, 100),
		Lease:   cmp.Or(o.Lease, 10*time.Second),
		Grace:   cmp.Or(o.Grace, 5*time.Second),
		Retry:   o.Retry,
		Engine:  cmp.Or(o.Engine, engine.Default()),
		Logger:  cmp.Or(o.Logger, slog.Default()),
		Handle: func(ctx context.Context, row store.Row) error {
			t, err := decode[T](row)
			if err != nil {
				return err
			}
			return handle(ctx, t)
		},
	})
}

// wrap says which call failed, and in which queue. ErrClosed is returned as it is.
func (q *Queue[T]) wrap(call string, err error) error {
	if err == nil || errors.Is(err, ErrClosed) {
		return err
	}
	return fmt.Errorf("durable: %s in queue %q: %w", call, q.name, err)
}
