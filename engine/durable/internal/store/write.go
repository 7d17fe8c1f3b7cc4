package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// How long a write waits for a row's lock. It holds a connection meanwhile,
// and a group holds up all its callers.
const (
	groupPatience = 25 * time.Millisecond
	briefPatience = 2 * time.Millisecond // for a call that is repeated alone
	longPatience  = time.Second          // for one such call at a time, so that a busy key does not starve it
	longestPause  = 200 * time.Millisecond
)

// Change applies one change. Outside a transaction it shares a statement and a
// commit with concurrent calls of the same kind.
func (s *Store) Change(ctx context.Context, tx *Tx, op Op, queue string, c Change) (Result, error) {
	if tx == nil {
		result, err := s.changeInGroup(ctx, laneID{op, queue}, c)
		if !mustRepeat(result, err) {
			return result, err
		}
	}
	w := Write{Op: op, Queue: queue, Changes: []Change{c}}
	if err := s.Write(ctx, tx, w); err != nil {
		return Absent, err
	}
	return w.Changes[0].Result, nil
}

func mustRepeat(result Result, err error) bool {
	return errors.Is(err, ErrBlocked) || err == nil && result == Raced
}

// Write applies w by itself, and waits for locked rows until ctx ends. Only a
// Set may have more than one change.
func (s *Store) Write(ctx context.Context, tx *Tx, w Write) error {
	return s.Call(ctx, tx, func(ctx context.Context, _ Backend) error {
		if len(w.Changes) == 0 {
			return nil
		}
		for tries, pause := 0, time.Millisecond; ; tries, pause = tries+1, min(2*pause, longestPause) {
			var err error
			switch {
			case tx != nil:
				_, err = s.backend.Write(ctx, tx, w)
			case len(w.Changes) > 1:
				err = s.commit(ctx, w) // too costly to repeat for each locked row
			default:
				err = s.commitAlone(ctx, w, tries > 0)
			}
			if !mustRepeat(w.Changes[0].Result, err) {
				return err
			}
			if !Sleep(ctx, pause/2+rand.N(pause/2)) {
				return ctx.Err()
			}
		}
	})
}

// commitAlone tries a single change once. Callers that are blocked must not
// take up all connections, so only one of them at a time waits for long.
func (s *Store) commitAlone(ctx context.Context, w Write, wasBlocked bool) error {
	w.Patience = briefPatience
	if wasBlocked {
		select {
		case s.patient <- struct{}{}:
			defer func() { <-s.patient }()
			w.Patience = longPatience
		default:
		}
	}
	return s.commit(ctx, w)
}

// commit applies w in a transaction of its own, and then hints its earliest deadline.
func (s *Store) commit(ctx context.Context, w Write) error {
	now, err := s.backend.Write(ctx, nil, w)
	if err != nil {
		return err
	}
	wake := Never
	for i := range w.Changes {
		wake = min(wake, w.Changes[i].Wake)
	}
	s.Committed(w.Queue, wake, now)
	return nil
}
