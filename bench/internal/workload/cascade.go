package workload

import (
	"time"

	"github.com/punctual/punctual/bench/internal/ledger"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

const (
	probeGap = time.Millisecond
	// crowdSpan is the stretch in which the far timers are due. They must be
	// stopped faster than they fire, or this would be a burst.
	crowdSpan = time.Second
	// callGap is the pause between the timed calls: any stall that long shows.
	callGap = 200 * time.Microsecond
)

// cascade watches a probe and a caller for Window, up to the instant at which
// the first of Pending timers is due. A wheel has to move them all meanwhile.
func cascade(r *run, p peer.Funcs) error {
	c := r.crew()
	crowd, probes := make(ledger.Slots, r.Pending), make(ledger.Slots, int(r.Window/probeGap))
	handles := make([]peer.Timer, r.Pending)
	lead := r.leadTime(p, c, r.Pending)
	start := meter.Now() + lead
	due := start + r.Window
	armLedger(p, c, crowd,
		func(l *lane, _ int) time.Duration { return due + l.within(crowdSpan) },
		func(i int, t peer.Timer) { handles[i] = t })
	// Dealt in turn, so that every lane's shard has probes all through the window.
	order := make([]int, 0, len(probes))
	for first := range c {
		for i := first; i < len(probes); i += len(c) {
			order = append(order, i)
		}
	}
	armLedger(p, c, probes,
		func(_ *lane, i int) time.Duration { return start + time.Duration(order[i]-2)*probeGap },
		dropHandle)
	r.ready(start)

	calls, l, f := meter.NewRecorder(), c[0], r.stray
	end := r.measuring()
	sleepUntil(start)
	for began := meter.Now(); began < due; began = meter.Now() {
		t := p.AfterFunc(l.far(), f)
		armed := meter.Now()
		l.stopped(t.Stop())
		stopped := meter.Now()
		l.armed++
		calls.Record(armed - began)
		calls.Record(stopped - armed)
		time.Sleep(callGap)
	}
	c.split(len(handles), func(_ *lane, i int) { crowd[i].Stopped(handles[i].Stop()) })
	end()
	probes.Wait()
	crowd.Wait()
	r.settle(c)
	r.audit(crowd)
	late, _ := r.audit(probes)
	callTimes := calls.Histogram()
	r.took("worst", time.Duration(late.Max))
	r.took("longest-call", time.Duration(callTimes.Max))
	r.took("p50", time.Duration(late.Percentile(50)))
	r.took("p99", time.Duration(late.Percentile(99)))
	r.histogram(record.Lateness, late)
	r.histogram("call", callTimes)
	return nil
}
