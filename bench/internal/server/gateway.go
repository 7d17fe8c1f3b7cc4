package server

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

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
// each is pinged once a Period, and every message renews its idle timeout.
type Gateway struct {
	Timers GatewayTimers
	Period time.Duration
	// Beats is the number of heartbeats that each connection must get. Satisfied
	// counts the connections that have had them; the others have lost one.
	Beats     int64
	Satisfied atomic.Int64
	// Messages counts what the clients have sent.
	Messages atomic.Int64

	mu      sync.Mutex // guards account
	account record.Account
}

// Account covers the heartbeats and idle timers of the connections that have ended.
func (g *Gateway) Account() record.Account {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.account
}

// Handle serves conn until it ends.
func (g *Gateway) Handle(conn net.Conn) {
	message := make([]byte, 1)
	if _, err := conn.Read(message); err != nil {
		return
	}
	endBeats := g.beat(conn)
	renew, endIdle := g.watchIdle(conn)
	for {
		if _, err := conn.Read(message); err != nil {
			break
		}
		renew()
		g.Messages.Add(1)
	}
	beats, idle := endBeats(), endIdle()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.account.Add(beats)
	g.account.Add(idle)
}

// beat pings conn once a period, until end is called.
func (g *Gateway) beat(conn net.Conn) (end func() record.Account) {
	var beats, early atomic.Int64
	message, origin := []byte{ping}, meter.Now()
	stop := g.Timers.Every(g.Period, func() {
		n := beats.Add(1)
		if meter.Now() < origin+time.Duration(n)*g.Period {
			early.Add(1)
		}
		if n == g.Beats {
			g.Satisfied.Add(1)
		}
		_, _ = conn.Write(message) // a failure ends the read in Handle too
	})
	return func() record.Account {
		stop()
		a := record.Account{Early: early.Load(), Fired: beats.Load()}
		if a.Fired < g.Beats {
			a.Lost = 1
		}
		a.Scheduled = a.Fired + a.Lost
		return a
	}
}

// watchIdle gives conn an idle timeout: a read deadline if that is the peer's
// way, or else a timer. No run lasts as long, so a timer that fires is early.
func (g *Gateway) watchIdle(conn net.Conn) (renew func(), end func() record.Account) {
	var a record.Account
	if _, ok := g.Timers.(peer.ReadDeadlines); ok {
		renew = func() { _ = conn.SetReadDeadline(time.Now().Add(idleTimeout)) } // fails only once closed
		renew()
		return renew, func() record.Account { return a }
	}
	var fired atomic.Int64
	timer := g.Timers.AfterFunc(idleTimeout, func() { fired.Add(1) })
	ended := func(wasPending bool) {
		a.Scheduled++
		if wasPending {
			a.Canceled++
		}
	}
	return func() { ended(timer.Reset(idleTimeout)) }, func() record.Account {
		ended(timer.Stop())
		a.Fired = fired.Load()
		a.Early = a.Fired
		return a.Balanced()
	}
}
