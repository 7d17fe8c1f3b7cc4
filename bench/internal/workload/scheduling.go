package workload

import (
	"runtime"
	"sync"
	"time"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/punctual/punctual/bench/internal/ledger"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

// churnSlots is churn for operations slow enough to bear one more indirect
// call. It keeps Pending slots armed, and churns a ring of others on each lane.
func (r *run) churnSlots(c crew, arm func(slot int, d time.Duration), cancel func(slot int) bool) {
	c.split(r.slots(), func(l *lane, slot int) {
		arm(slot, l.far())
		l.armed++
	})
	r.measureRate(c, func(l *lane) func() {
		return func() {
			first := r.Pending + l.id*inFlight + int(l.armed%inFlight/batch*batch)
			for slot := first; slot < first+batch; slot++ {
				l.stopped(cancel(slot))
				arm(slot, l.far())
			}
			l.armed += batch
		}
	})
	c.split(r.slots(), func(l *lane, slot int) { l.stopped(cancel(slot)) })
	r.settle(c)
}

func (r *run) slots() int { return r.Pending + r.Goroutines*inFlight }

// keyedChurn gives every arming a new key, as a server's requests have, so
// that the map's cache misses count.
//
// Some libraries cannot tell whether a cancel came in time. A key that has
// expired therefore counts as early, and not as cancelled and doubled too.
func keyedChurn(r *run, p peer.Keys) error {
	expired := xsync.NewMapOf[int, struct{}]()
	timers, err := p.NewKeyed(func(key int) {
		expired.Store(key, struct{}{})
		r.stray()
	})
	if err != nil {
		return err
	}
	keys := make([]int, r.slots())
	for slot := range keys {
		keys[slot] = slot
	}
	r.churnSlots(r.crew(),
		func(slot int, d time.Duration) { timers.Set(keys[slot], d) },
		func(slot int) bool {
			key := keys[slot]
			keys[slot] += r.Goroutines * inFlight // the ring's next free key
			canceled := timers.Cancel(key)
			if r.strays.Load() == 0 {
				return canceled
			}
			_, gone := expired.Load(key)
			return canceled && !gone
		})
	return nil
}

// expiringEvery says which keys of keyedGrowth expire: one in so many.
const expiringEvery = 10

// keyedGrowth times every Set of Pending new keys. Those that expire are due
// within Window of their Set, and the others are far.
func keyedGrowth(r *run, p peer.Keys) error {
	book := make(ledger.Slots, (r.Pending+expiringEvery-1)/expiringEvery)
	timers, err := p.NewKeyed(func(key int) {
		if key%expiringEvery == 0 {
			book[key/expiringEvery].Fire()
		} else {
			r.stray()
		}
	})
	if err != nil {
		return err
	}
	c, calls := r.crew(), meter.NewRecorder()
	end := r.measuring()
	for key := range r.Pending {
		d, began := c[0].far(), meter.Now()
		if key%expiringEvery == 0 {
			d = c[0].within(r.Window)
			book[key/expiringEvery].Due = began + d
		}
		timers.Set(key, d)
		calls.Record(meter.Now() - began)
	}
	end()
	book.Wait()
	c.split(r.Pending, func(l *lane, key int) {
		if key%expiringEvery != 0 {
			l.armed++
			l.stopped(timers.Cancel(key))
		}
	})
	r.settle(c)
	late, _ := r.audit(book)
	callTimes := calls.Histogram()
	r.took("longest-call", time.Duration(callTimes.Max))
	r.histogram("call", callTimes)
	r.latency(record.Lateness, late)
	return nil
}

func executorChurn(r *run, p peer.Executors) error {
	x, err := p.NewExecutor(r.stray)
	if err != nil {
		return err
	}
	tasks := make([]peer.Task, r.slots())
	before, _ := liveHeap()
	r.churnSlots(r.crew(),
		func(slot int, d time.Duration) { tasks[slot] = x.Schedule(d) },
		func(slot int) bool { return tasks[slot].Cancel() })
	clear(tasks)
	after, _ := liveHeap()
	runtime.KeepAlive(tasks)
	r.perTimer("retained", after-before)
	return nil
}

// queueFlow passes Timers items through a delay queue as fast as it takes
// them, each with a delay within Window.
func queueFlow(r *run, p peer.Queues) error {
	q, err := p.NewQueue()
	if err != nil {
		return err
	}
	c, book := r.crew(), make(ledger.Slots, r.Timers)
	var takers sync.WaitGroup
	for range c {
		takers.Go(func() {
			for item, ok := q.Take(); ok; item, ok = q.Take() {
				book[item].Fire()
			}
		})
	}
	end := r.measuring()
	start := meter.Now()
	c.split(r.Timers, func(l *lane, item int) {
		d := l.within(r.Window)
		book[item].Due = meter.Now() + d
		q.Offer(item, d)
	})
	book.Wait()
	end()
	r.peer.Close()
	takers.Wait()
	_, last := r.audit(book)
	r.took("op", (last-start)/time.Duration(r.Timers))
	return nil
}
