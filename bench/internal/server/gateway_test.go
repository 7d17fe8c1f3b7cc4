package server

import (
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

// hasty is the standard library with a heartbeat whose period is off by a constant.
type hasty struct {
	skewed
	by time.Duration
}

func (p hasty) Every(period time.Duration, f func()) func() {
	ticker, done := time.NewTicker(period-p.by), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				f()
			case <-done:
				return
			}
		}
	}()
	return func() { close(done) }
}

// deadlineCounter counts the read deadlines that are set on a connection.
type deadlineCounter struct {
	net.Conn
	set int
}

func (c *deadlineCounter) SetReadDeadline(at time.Time) error {
	c.set++
	return c.Conn.SetReadDeadline(at)
}

func TestGatewayAccountsForHeartbeatsAndIdleTimeouts(t *testing.T) {
	reg, _ := peer.NewRegistry()
	spec, _ := reg.Find(peer.Time)
	standard, _ := spec.Open(peer.Config{})
	same := skewed{func(d time.Duration) time.Duration { return d }}
	for name, c := range map[string]struct {
		timers    GatewayTimers
		deadlines int
		want      record.Account
	}{
		"read deadlines": {standard.(GatewayTimers), 4, record.Account{Scheduled: 3, Fired: 3}},
		"timers":         {hasty{same, 0}, 0, record.Account{Scheduled: 7, Fired: 3, Canceled: 4}},
		"early beats":    {hasty{same, 1}, 0, record.Account{Scheduled: 8, Fired: 3, Canceled: 4, Early: 3, Lost: 1}},
		"no beats":       {hasty{same, -time.Hour}, 0, record.Account{Scheduled: 2, Canceled: 1, Lost: 1}},
	} {
		synctest.Test(t, func(t *testing.T) {
			g := NewGateway(c.timers, 1, time.Second, 3*time.Second)
			client, server := net.Pipe()
			conn := &deadlineCounter{Conn: server}
			var running sync.WaitGroup
			running.Go(func() { g.Handle(conn) })
			_, _ = client.Write([]byte{request})
			running.Go(func() { Echo(client, func() {}) })
			time.Sleep(3500 * time.Millisecond)
			_ = client.Close()
			running.Wait()
			if got, _ := g.Audit(); got != c.want || conn.set != c.deadlines || g.Messages() != got.Fired {
				t.Errorf("%s: %+v, with %d deadlines and %d answers", name, got, conn.set, g.Messages())
			}
		})
	}
}
