package server

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/punctual/punctual/bench/internal/ledger"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

const (
	idleTimeout     = 10 * time.Minute // no connection reaches it by accident
	heartbeatPeriod = time.Second
	requestTimeout  = 5 * time.Second
)

var loopback = net.IPv4(127, 0, 0, 1)

// Timers is what the server needs of a peer.
type Timers interface {
	peer.Funcs
	peer.Contexts
	peer.Heartbeats
}

// Protocol is the way a server and its clients talk.
type Protocol interface {
	// serve handles connections until the listener is closed.
	serve(*Server, net.Listener)
	// exchange sends one request and reads its reply.
	exchange(c *Client, last bool) error
}

// Server is a running server.
type Server struct {
	timers   Timers
	protocol Protocol
	listener net.Listener
	serving  sync.WaitGroup
	lastCall atomic.Int64 // see TimeOutAt

	mu       sync.Mutex // guards sessions
	sessions []*session
}

// Start listens on a free port of loopback.
func Start(timers Timers, protocol Protocol) (*Server, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback})
	if err != nil {
		return nil, err
	}
	s := &Server{timers: timers, protocol: protocol, listener: listener}
	s.serving.Go(func() { protocol.serve(s, listener) })
	return s, nil
}

// TimeOutAt sets the instant, on meter.Now, at which a connection times out
// once it has sent its last request.
func (s *Server) TimeOutAt(at time.Duration) { s.lastCall.Store(int64(at)) }

// Close ends every connection, and returns the account of their idle timers.
// An arming for the instant of TimeOutAt that has not fired is lost.
func (s *Server) Close() record.Account {
	_ = s.listener.Close() // closing is all that is asked of it
	s.mu.Lock()
	sessions := s.sessions
	s.mu.Unlock()
	var total record.Account
	for _, c := range sessions {
		total.Add(c.end())
	}
	s.serving.Wait()
	return total
}

// session is the timers of one connection.
type session struct {
	server   *Server
	conn     net.Conn
	stopBeat func()

	mu      sync.Mutex // guards the rest
	idle    peer.Timer
	planned time.Duration // set by the last request; until then a firing is early
	account record.Account
}

func (s *Server) open(conn net.Conn, beat func()) *session {
	c := &session{server: s, conn: conn, stopBeat: s.timers.Every(heartbeatPeriod, beat)}
	c.mu.Lock()
	c.idle = s.timers.AfterFunc(idleTimeout, c.timeOut)
	c.account.Scheduled++
	c.mu.Unlock()
	s.mu.Lock()
	s.sessions = append(s.sessions, c)
	s.mu.Unlock()
	return c
}

// handle is the timer work of one request, around a reply that, like a call to
// a backend, first looks at its context.
func (c *session) handle(parent context.Context, last bool, reply func() error) error {
	c.mu.Lock()
	d := idleTimeout
	if last {
		c.planned = time.Duration(c.server.lastCall.Load())
		d = c.planned - meter.Now()
	}
	c.account.Scheduled++
	if c.idle.Reset(d) {
		c.account.Canceled++
	}
	c.mu.Unlock()

	ctx, cancel := c.server.timers.WithTimeout(parent, requestTimeout)
	defer cancel()
	select {
	case <-ctx.Done():
		return ctx.Err()
	default:
		return reply()
	}
}

func (c *session) timeOut() {
	now := meter.Now()
	c.mu.Lock()
	c.account.Fired++
	if c.planned == 0 || now < c.planned {
		c.account.Early++
	}
	c.mu.Unlock()
	c.stopBeat()
	_ = c.conn.Close() // the client sees the end either way
}

func (c *session) end() record.Account {
	c.stopBeat()
	_ = c.conn.Close() // it may have timed out
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.account
	if c.idle.Stop() && c.planned == 0 {
		a.Canceled++
	}
	total := ledger.Far(a.Scheduled, a.Canceled, a.Fired)
	total.Early = a.Early // a firing after the last request is due
	return total
}
