package workload

import (
	"runtime"
	"runtime/debug"
	"time"

	"github.com/punctual/punctual/bench/internal/ledger"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

// overload is how far a peer may fall behind, at the median or at the end of a
// window, before it counts as overloaded. Past that its lateness measures the
// length of the window. A shorter one would take a stall of the host for overload.
const overload = 100 * time.Millisecond

// leadTime returns how long to allow for arming n timers and collecting once.
// It tries a few first, as one peer arms fifty times slower than another.
func (r *run) leadTime(p peer.Funcs, c crew, n int) time.Duration {
	trial := make([]peer.Timer, 4096)
	start := meter.Now()
	c.armFar(p, trial, r.stray)
	each := min((meter.Now()-start)/time.Duration(len(trial)), 20*time.Microsecond)
	c.stopAll(trial)
	r.settle(c)
	return 100*time.Millisecond + time.Duration(n)*max(800*time.Nanosecond, 2*each)
}

// armLedger arms a timer for each slot, at the instant that plan gives, and
// passes it to keep. The collector is off meanwhile, because a pause between
// our reading of the clock and the peer's would pass for lateness.
func armLedger(p peer.Funcs, c crew, b ledger.Slots, plan func(l *lane, i int) time.Duration, keep func(int, peer.Timer)) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	c.split(len(b), func(l *lane, i int) {
		s := &b[i]
		s.Due = plan(l, i)
		f := s.Fire
		keep(i, p.AfterFunc(s.Due-meter.Now(), f))
	})
}

func dropHandle(int, peer.Timer) {}

// ready collects what arming left behind, and warns if that ran past start.
func (r *run) ready(start time.Duration) {
	runtime.GC()
	if lag := meter.Now() - start; lag > 0 {
		r.warn("arming ran %v into the window, which adds to lateness: the machine is busy", lag.Round(time.Millisecond))
	}
}

// armWindow arms n timers at random instants of a window that starts at start.
func (r *run) armWindow(p peer.Funcs, n int) (book ledger.Slots, start time.Duration) {
	c := r.crew()
	book = make(ledger.Slots, n)
	lead := r.leadTime(p, c, n)
	start = meter.Now() + lead
	armLedger(p, c, book, func(l *lane, _ int) time.Duration { return start + l.within(r.Window) }, dropHandle)
	r.ready(start)
	return book, start
}

// audit adds book to the run's account. It returns the lateness of the timers
// that were not early, and the start of the last callback.
func (r *run) audit(book ledger.Slots) (lateness record.Histogram, last time.Duration) {
	account, lateness, last := book.Audit()
	r.sample.Timers.Add(account)
	return lateness, last
}

// armRate arms Rate timers for each second of a window that starts at start.
func (r *run) armRate(p peer.Funcs) (book ledger.Slots, start time.Duration) {
	return r.armWindow(p, int(float64(r.Rate)*r.Window.Seconds()))
}

// watch sleeps through the window that begins at start. It returns the CPU that
// the process used in it, and by how much count grew for each second.
func (r *run) watch(start time.Duration, count func() int64) (cpu, perSecond float64) {
	sleepUntil(start)
	percent, began, before := cpuMeter(), meter.Now(), count()
	sleepUntil(start + r.Window)
	return percent(), float64(count()-before) / max(meter.Now()-began, 1).Seconds()
}

// nothing is the count of a workload that has only timers.
func nothing() int64 { return 0 }

// watchLateness is watch for a window of timers, and reports their lateness and
// the CPU.
func (r *run) watchLateness(book ledger.Slots, start time.Duration, count func() int64) (perSecond float64) {
	end := r.measuring()
	cpu, perSecond := r.watch(start, count)
	book.Wait()
	end()
	late, last := r.audit(book)
	r.latency(record.Lateness, late)
	r.metric("cpu", record.Percent, record.Lower, cpu)
	r.warnIfShort(len(book), last-start)
	r.sample.Overloaded = max(last-start-r.Window, time.Duration(late.Percentile(50))) > overload
	return perSecond
}

// lateness fires Rate timers a second in a process that does nothing else.
func lateness(r *run, p peer.Funcs) error {
	book, start := r.armRate(p)
	r.watchLateness(book, start, nothing)
	return nil
}

func burst(r *run, p peer.Funcs) error {
	book, start := r.armWindow(p, r.Timers)
	end := r.measuring()
	// The ledger is left alone for as long as a quick peer takes.
	sleepUntil(start + 5*r.Window)
	book.Wait()
	end()
	late, last := r.audit(book)
	r.took("done", last-start)
	r.latency(record.Lateness, late)
	r.metric("peak-rss", record.Bytes, record.Lower, float64(meter.PeakRSS()))
	return nil
}
