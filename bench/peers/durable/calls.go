package main

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// drive has callers call op with the numbers from 0 up, until limit or the end
// of the window, and returns how many calls there were. The rate leaves out a
// first stretch, in which connections open and statements are prepared.
func (t *trial) drive(callers, limit int, op func(id int) error) (int, error) {
	var next atomic.Int64
	stretch := func(limit int, length time.Duration) (done int, err error) {
		end := time.Now().Add(length)
		errs := make([]error, callers)
		var all sync.WaitGroup
		for i := range callers {
			all.Go(func() {
				for more := true; more && errs[i] == nil; more = time.Now().Before(end) {
					id := int(next.Add(1)) - 1
					if id >= limit {
						return
					}
					errs[i] = op(id)
				}
			})
		}
		all.Wait()
		done = min(int(next.Load()), limit)
		next.Store(int64(done))
		return done, errors.Join(errs...)
	}
	warm, err := stretch(limit/5, t.seconds(0.4))
	if err != nil {
		return 0, err
	}
	began := time.Now()
	done, err := stretch(limit, t.seconds(0.8))
	t.rate(done-warm, time.Since(began))
	return done, err
}

func (t *trial) sets(callers int) error {
	at := hoursAhead(1)
	n, err := t.drive(callers, math.MaxInt32, func(id int) error { return t.q.set(t.ctx, id, at(id)) })
	if err != nil {
		return err
	}
	return t.audit(tally{set: n, standing: n})
}

func (t *trial) setMany() error {
	n, began := t.Size.Burst, time.Now()
	if err := t.q.setMany(t.ctx, 0, n, hoursAhead(1)); err != nil {
		return err
	}
	t.rate(n, time.Since(began))
	return t.audit(tally{set: n, standing: n})
}

// stockUp sets the timers that cancels and resets work on.
func (t *trial) stockUp() (int, error) {
	n := t.Size.Burst / 2
	if err := t.fill(0, n, hoursAhead(1)); err != nil {
		return 0, err
	}
	return n, t.q.index(t.ctx)
}

func (t *trial) cancels() error {
	n, err := t.stockUp()
	if err != nil {
		return err
	}
	done, err := t.drive(t.Size.Callers, n, func(id int) error { return t.q.cancel(t.ctx, id) })
	if err != nil {
		return err
	}
	return t.audit(tally{set: n, canceled: done, standing: n - done})
}

func (t *trial) resets() error {
	n, err := t.stockUp()
	if err != nil {
		return err
	}
	later := hoursAhead(2)
	done, err := t.drive(t.Size.Callers, n, func(id int) error { return t.q.reset(t.ctx, id, later(id)) })
	if err != nil {
		return err
	}
	for id := 0; id < done; id += 1 + done/100 {
		due, err := t.q.dueOf(t.ctx, id)
		if err != nil {
			return err
		}
		if !due.Equal(later(id)) {
			return fmt.Errorf("timer %d was moved to %v, but is due at %v", id, later(id), due)
		}
	}
	return t.audit(tally{set: n, standing: n})
}
