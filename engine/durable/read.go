package durable

import (
	"context"
	"fmt"
	"iter"

	"github.com/punctual/punctual/engine/durable/internal/store"
)

// Get returns the key's timer, and whether there is one. If its value does not
// decode, Get returns the other fields, true and an error.
func (q *Queue[T]) Get(ctx context.Context, key string) (Timer[T], bool, error) {
	if err := checkKey(key); err != nil {
		return Timer[T]{}, false, q.wrap("Get", err)
	}
	var row store.Row
	var found bool
	err := q.store.Call(ctx, q.tx, func(ctx context.Context, b store.Backend) (err error) {
		row, found, err = b.Get(ctx, q.tx, q.name, key)
		return err
	})
	if err != nil || !found {
		return Timer[T]{}, false, q.wrap("Get", err)
	}
	t, err := decode[T](row)
	return t, true, q.wrap("Get", err)
}

// pageRows trades the round trips of All against its memory, which is this many values.
const pageRows = 200

// All yields the timers that are in one of states, or all if none is given, in
// the order of their keys' bytes. It reads them in pages and holds no
// connection between those, so the loop's body may call the queue, and may or
// may not see changes made meanwhile.
//
// A timer whose value does not decode comes with its other fields and an error,
// and All goes on. Any other error comes with a zero Timer, and is the last.
func (q *Queue[T]) All(ctx context.Context, states ...State) iter.Seq2[Timer[T], error] {
	set, badState := stateSet(states)
	return func(yield func(Timer[T], error) bool) {
		if badState != nil {
			yield(Timer[T]{}, q.wrap("All", badState))
			return
		}
		for after := ""; ; {
			var page []store.Row
			err := q.store.Call(ctx, q.tx, func(ctx context.Context, b store.Backend) (err error) {
				page, err = b.List(ctx, q.tx, q.name, after, set, pageRows)
				return err
			})
			if err != nil {
				yield(Timer[T]{}, q.wrap("All", err))
				return
			}
			for _, row := range page {
				if t, err := decode[T](row); !yield(t, q.wrap("All", err)) {
					return
				}
				after = row.Key
			}
			if len(page) < pageRows {
				return
			}
		}
	}
}

func stateSet(states []State) (set store.StateSet, err error) {
	if len(states) == 0 {
		states = []State{Pending, Running, Retrying, Dead}
	}
	for _, s := range states {
		if s < Pending || s > Dead {
			return 0, fmt.Errorf("%v is not Pending, Running, Retrying or Dead", s)
		}
		set |= 1 << s
	}
	return set, nil
}

// Stats counts the queue's timers. It reads them all, so its cost grows with
// their number, and on PostgreSQL with that of the other queues' too.
func (q *Queue[T]) Stats(ctx context.Context) (Stats, error) {
	var c store.Counts
	err := q.store.Call(ctx, q.tx, func(ctx context.Context, b store.Backend) (err error) {
		c, err = b.Count(ctx, q.tx, q.name)
		return err
	})
	if err != nil {
		return Stats{}, q.wrap("Stats", err)
	}
	behind := c.Now.UTC().Sub(min(c.Oldest, c.Now).UTC()) // Sub saturates
	return Stats{Pending: c.Pending, Running: c.Running, Retrying: c.Retrying, Dead: c.Dead, Behind: behind}, nil
}
