package durable

import "github.com/punctual/punctual/engine/durable/internal/store"

// Store is a database that holds queues. Get one from package sqlite or
// postgres. Any goroutine may use it at any time.
type Store store.Store

// ErrClosed is the error of a call on a queue whose store is closed.
var ErrClosed = store.ErrClosed

// Close ends the contexts of running handlers at once, and makes each
// [Queue.Run] return [ErrClosed] when its handlers have returned. It waits at
// most a second for their outcomes to be recorded. A database or pool that the
// caller passed in stays open. Close may be called again, and from a handler.
func (s *Store) Close() error { return (*store.Store)(s).Close() }

// Tx is a transaction of the caller's, for [Queue.In]. Get one from the package
// that the store came from.
type Tx store.Tx
