package store

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrClosed is the error of every call on a closed Store.
var ErrClosed = errors.New("durable: the store is closed")

// Store is an open database. No code holds mu while it calls the backend.
type Store struct {
	backend Backend

	// Closing has two steps. The end of open refuses new calls and tells each
	// Run to stop; the end of usable cuts short the statements still running.
	open, usable       context.Context
	endOpen, endUsable context.CancelFunc
	close              func() error

	patient chan struct{} // holds a token while one blocked call waits in the database

	mu         sync.Mutex
	lanes      map[laneID]*lane
	watches    map[string][]*Watch // by queue
	stopListen context.CancelFunc  // set while there is a watch
	runs       sync.WaitGroup      // one for each watch
	listeners  sync.WaitGroup
}

// New returns a Store that owns b.
func New(b Backend) *Store {
	s := &Store{backend: b, patient: make(chan struct{}, 1), lanes: map[laneID]*lane{}, watches: map[string][]*Watch{}}
	s.open, s.endOpen = context.WithCancel(context.Background())
	s.usable, s.endUsable = context.WithCancel(context.Background())
	s.close = sync.OnceValue(s.shutDown)
	return s
}

// Backend returns the store's SQL.
func (s *Store) Backend() Backend { return s.backend }

// Open returns a context that ends when Close is called.
func (s *Store) Open() context.Context { return s.open }

// Usable returns a context that ends just before the backend is closed.
func (s *Store) Usable() context.Context { return s.usable }

// Close closes the store. It may be called again.
func (s *Store) Close() error { return s.close() }

// closeWait is how long Close lets each Run record its outcomes. A longer wait
// would save more repeats, but delay a Close that a handler calls or ignores.
const closeWait = time.Second

func (s *Store) shutDown() error {
	s.mu.Lock() // Watch checks open under mu, so none is added after this
	s.endOpen()
	s.mu.Unlock()

	limit := time.AfterFunc(closeWait, s.endUsable)
	defer limit.Stop()
	go func() {
		s.runs.Wait()
		s.endUsable()
	}()
	<-s.usable.Done()
	s.listeners.Wait()
	return s.backend.Close()
}

// Call runs f, which uses the backend, unless the store is closed or ctx has
// ended. Outside a caller's transaction, closing the store cuts f short.
func (s *Store) Call(ctx context.Context, tx *Tx, f func(context.Context, Backend) error) error {
	if err := s.admit(ctx); err != nil {
		return err
	}
	if tx != nil {
		return f(ctx, s.backend)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.usable, cancel)()
	return s.explain(f(ctx, s.backend))
}

func (s *Store) admit(ctx context.Context) error {
	if s.open.Err() != nil {
		return ErrClosed
	}
	return ctx.Err()
}

// explain returns ErrClosed in place of an error that closing the store caused.
func (s *Store) explain(err error) error {
	if err != nil && s.usable.Err() != nil {
		return ErrClosed
	}
	return err
}

// Sleep waits for d, and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	t := time.NewTimer(d)
	defer t.Stop()
	select {
	case <-t.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
