package durable_test

import (
	"context"
	"sync"
	"testing"
	"time"
)

// tally counts the calls of a handler.
type tally struct {
	mu    sync.Mutex
	byKey map[string]int
	byRun map[timer]bool
}

// handler succeeds, and fails the test if a timer is early or repeated.
func (s *tally) handler(t *testing.T) func(context.Context, timer) error {
	return func(_ context.Context, tm timer) error {
		if early := time.Until(tm.Due); early > 0 {
			t.Errorf("%s started %v early", tm.Key, early)
		}
		if s.add(tm) {
			t.Errorf("%s ran twice for %v", tm.Key, tm.Due)
		}
		return nil
	}
}

func (s *tally) add(tm timer) (repeat bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKey == nil {
		s.byKey, s.byRun = map[string]int{}, map[timer]bool{}
	}
	run := timer{Key: tm.Key, Due: tm.Due}
	repeat = s.byRun[run]
	s.byRun[run] = true
	s.byKey[tm.Key]++
	return repeat
}

func (s *tally) of(key string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byKey[key]
}

func (s *tally) keys() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.byKey)
}
