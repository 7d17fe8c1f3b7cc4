package store

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
)

// Watch tells one Run of near deadlines in its queue. These are only hints: a
// timer whose hint is lost starts after the next sweep.
type Watch struct {
	// C receives a value when Take has something new.
	C chan struct{}

	earliest atomic.Int64
	store    *Store
	queue    string
}

// Watch starts a watch, which the caller must Stop. While there is any, the
// store listens to other processes, and reports faults in that to log.
func (s *Store) Watch(queue string, log *slog.Logger) (*Watch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		return nil, ErrClosed
	}
	w := &Watch{C: make(chan struct{}, 1), store: s, queue: queue}
	w.earliest.Store(int64(Never))
	if len(s.watches) == 0 {
		ctx, stop := context.WithCancel(s.open)
		s.stopListen = stop
		s.listeners.Go(func() { s.backend.Listen(ctx, s.hint, log) })
	}
	s.watches[queue] = append(s.watches[queue], w)
	s.runs.Add(1)
	return w, nil
}

// Take returns the earliest deadline that was hinted since the last call, or Never.
func (w *Watch) Take() Time { return Time(w.earliest.Swap(int64(Never))) }

// Stop ends the watch.
func (w *Watch) Stop() {
	s := w.store
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches[w.queue] = slices.DeleteFunc(s.watches[w.queue], func(other *Watch) bool { return other == w })
	if len(s.watches[w.queue]) == 0 {
		delete(s.watches, w.queue)
	}
	if len(s.watches) == 0 {
		s.stopListen()
	}
	s.runs.Done()
}

// Committed tells every Run of the queue, here and elsewhere, that a timer has
// been stored with the given wake, if that is too near for a sweep to find.
func (s *Store) Committed(queue string, wake, now Time) {
	if wake <= now+Horizon {
		s.hint(queue, wake)
		s.backend.Announce(queue, wake)
	}
}

func (s *Store) hint(queue string, wake Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.watches[queue] {
		for {
			old := w.earliest.Load()
			if w.earliest.CompareAndSwap(old, min(old, int64(wake))) {
				break
			}
		}
		select {
		case w.C <- struct{}{}:
		default:
		}
	}
}
