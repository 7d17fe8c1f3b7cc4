package peer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// stdlib is the standard library, used as a careful program uses it.
type stdlib struct{ closed atomic.Bool }

func openTime(Config) (Peer, error) { return new(stdlib), nil }

func (p *stdlib) Close() { p.closed.Store(true) }

func (*stdlib) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }

func (*stdlib) NewTimer(d time.Duration) (Timer, <-chan time.Time) {
	t := time.NewTimer(d)
	return t, t.C
}

func (*stdlib) NewTicker(period time.Duration) (<-chan time.Time, func()) {
	t := time.NewTicker(period)
	return t.C, t.Stop
}

func (*stdlib) usesReadDeadlines() {}

func (*stdlib) WithTimeout(parent context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(parent, d)
}

// Every re-arms one timer, which is cheaper than a goroutine on a ticker.
func (*stdlib) Every(period time.Duration, f func()) (stop func()) {
	var (
		mu      sync.Mutex
		timer   *time.Timer
		stopped bool
	)
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(period, func() {
		f()
		mu.Lock()
		defer mu.Unlock()
		if !stopped {
			timer.Reset(period)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		timer.Stop()
	}
}

// Repeat gives the plan a goroutine on a ticker. It ends at the first tick after
// Close, which spares every tick the cost of a select.
func (p *stdlib) Repeat(period time.Duration, task func()) error {
	ticker := time.NewTicker(period)
	go func() {
		for <-ticker.C; !p.closed.Load(); <-ticker.C {
			task()
		}
		ticker.Stop()
	}()
	return nil
}

func (*stdlib) NewKeyed(onExpire func(int)) (Keyed, error) {
	return &lockedMap{timers: make(map[int]*time.Timer), onExpire: onExpire}, nil
}

// lockedMap is the usual hand-made keyed timer.
type lockedMap struct {
	mu       sync.Mutex
	timers   map[int]*time.Timer
	onExpire func(int)
}

func (m *lockedMap) Set(key int, d time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if old := m.timers[key]; old != nil {
		old.Stop()
	}
	var t *time.Timer
	t = time.AfterFunc(d, func() {
		m.mu.Lock()
		current := m.timers[key] == t
		if current {
			delete(m.timers, key)
		}
		m.mu.Unlock()
		if current {
			m.onExpire(key)
		}
	})
	m.timers[key] = t
}

func (m *lockedMap) Cancel(key int) bool {
	m.mu.Lock()
	t := m.timers[key]
	delete(m.timers, key)
	m.mu.Unlock()
	if t != nil {
		t.Stop()
	}
	return t != nil
}
