package workload

import (
	"time"

	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

// pacer counts the ticks that a ticker of Period delivers in Window to a reader
// that does nothing else. A ticker may drop ticks, so only its silence is a loss.
func pacer(r *run, p peer.Tickers) error {
	overtime := make(chan struct{})
	defer time.AfterFunc(2*r.Window, func() { close(overtime) }).Stop()
	defer r.measuring()()
	percent, start := cpuMeter(), meter.Now()
	ticks, stop := p.NewTicker(r.Period)
	defer stop()
	var a record.Account
	var elapsed time.Duration
	for elapsed < r.Window {
		a.Scheduled++
		received := nextTick(ticks, overtime)
		elapsed = meter.Now() - start
		if !received {
			a.Lost++
			break
		}
		if a.Fired++; elapsed < time.Duration(a.Fired)*r.Period {
			a.Early++
		}
	}
	r.sample.Timers.Add(a)
	r.metric("delivered", record.Percent, record.Higher, 100*float64(a.Fired)/float64(elapsed/r.Period))
	r.metric("cpu", record.Percent, record.Lower, percent())
	return nil
}

// nextTick reports whether a tick came. It arms a timer to bound its wait only
// once overtime is closed, so that none is armed for each tick of the window.
func nextTick(ticks <-chan time.Time, overtime <-chan struct{}) bool {
	select {
	case <-ticks:
		return true
	case <-overtime:
	}
	select {
	case <-ticks:
		return true
	case <-time.After(patience):
		return false
	}
}
