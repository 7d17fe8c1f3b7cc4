package server

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/punctual/punctual/bench/internal/ledger"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

// GatewayTimers is what a Gateway needs of a peer.
type GatewayTimers interface {
	peer.Funcs
	peer.Heartbeats
}

// Gateway holds connections that are mostly idle. From its first message on,
// each is pinged once a period, and every message renews its idle timeout.
type Gateway struct {
	timers   GatewayTimers
	period   time.Duration
	beats    int64 // how many of each connection's heartbeats are counted
	lateness *meter.Recorder
	messages atomic.Int64

	// The account of the idle timers.
	armed, canceled, fired atomic.Int64

	mu     sync.Mutex      // guards series
	series []ledger.Series // one for each connection so far; it never moves
}

// NewGateway returns a gateway that serves up to the given number of
// connections, and accounts for each one's heartbeats during its first window.
func NewGateway(timers GatewayTimers, connections int, period, window time.Duration) *Gateway {
	return &Gateway{
		timers: timers, period: period, beats: int64(window / period),
		lateness: meter.NewRecorder(), series: make([]ledger.Series, 0, connections),
	}
}

// Messages returns how many messages have renewed an idle timeout.
func (g *Gateway) Messages() int64 { return g.messages.Load() }

// Wait returns once every connection has had its heartbeats, or they are lost.
func (g *Gateway) Wait() {
	ledger.Wait(ledger.Patience, func() int {
		g.mu.Lock()
		defer g.mu.Unlock()
		a, _ := ledger.AuditSeries(g.series)
		return cap(g.series) - len(g.series) + int(a.Lost)
	})
}

// Audit returns the account of all timers, and the lateness of the heartbeats.
// Call it once every Handle has returned.
func (g *Gateway) Audit() (record.Account, record.Histogram) {
	a, _ := ledger.AuditSeries(g.series)
	a.Add(ledger.Far(g.armed.Load(), g.canceled.Load(), g.fired.Load()))
	return a, g.lateness.Histogram()
}

// Handle serves conn until it ends.
func (g *Gateway) Handle(conn net.Conn) {
	in, out := make([]byte, 1), []byte{ping}
	if _, err := conn.Read(in); err != nil {
		return
	}
	series, ok := g.admit()
	if !ok {
		return
	}
	defer g.timers.Every(g.period, func() {
		series.Run(g.lateness)
		_, _ = conn.Write(out) // a failure ends the read below too
	})()
	renew, stop := g.idleTimeout(conn)
	defer stop()
	for {
		if _, err := conn.Read(in); err != nil {
			return
		}
		renew()
		g.messages.Add(1)
	}
}

// admit starts the series of a new connection, unless the gateway is full.
func (g *Gateway) admit() (*ledger.Series, bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := len(g.series)
	if n == cap(g.series) {
		return nil, false
	}
	g.series = g.series[:n+1]
	g.series[n].StartFor(g.period, g.beats)
	return &g.series[n], true
}

// idleTimeout gives conn a read deadline if that is the peer's way, or else a
// timer. No run lasts as long as the timeout, so a timer that fires is early.
func (g *Gateway) idleTimeout(conn net.Conn) (renew, stop func()) {
	if _, ok := g.timers.(peer.ReadDeadlines); ok {
		renew = func() { _ = conn.SetReadDeadline(time.Now().Add(idleTimeout)) } // fails only once closed
		renew()
		return renew, func() {}
	}
	timer := g.timers.AfterFunc(idleTimeout, func() { g.fired.Add(1) })
	var armed, canceled int64
	count := func(wasPending bool) {
		armed++
		if wasPending {
			canceled++
		}
	}
	renew = func() { count(timer.Reset(idleTimeout)) }
	return renew, func() {
		count(timer.Stop())
		g.armed.Add(armed)
		g.canceled.Add(canceled)
	}
}
