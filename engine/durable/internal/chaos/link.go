//go:build unix

package main

import (
	"context"
	"net"
	"sync"
	"time"
)

// link carries one node's connections to the server, on loopback, and can break them.
type link struct {
	listener net.Listener
	flow     sync.RWMutex // held for writing while nothing may pass

	mu    sync.Mutex
	conns map[*net.TCPConn]bool
}

// newLink forwards connections to server until ctx ends.
func newLink(ctx context.Context, server string) (*link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() }) // ends the loop below
	l := &link{listener: listener, conns: map[*net.TCPConn]bool{}}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", server)
			if err != nil {
				_ = near.Close() // the server is down, which is what the node learns
				continue
			}
			go l.pass(near.(*net.TCPConn), far.(*net.TCPConn))
			go l.pass(far.(*net.TCPConn), near.(*net.TCPConn))
		}
	}()
	return l, nil
}

func (l *link) addr() string { return l.listener.Addr().String() }

// pass copies one direction of a connection. When from ends, it closes to.
func (l *link) pass(from, to *net.TCPConn) {
	l.mu.Lock()
	l.conns[to] = true
	l.mu.Unlock()
	buffer := make([]byte, 32<<10)
	for {
		n, errRead := from.Read(buffer)
		l.flow.RLock()
		l.flow.RUnlock() //nolint:staticcheck // it only waits for the silence to end
		if _, errWrite := to.Write(buffer[:n]); errRead != nil || errWrite != nil {
			break
		}
	}
	_ = to.Close() // cut may have closed it
	l.mu.Lock()
	delete(l.conns, to)
	l.mu.Unlock()
}

// cut lets nothing pass for silence, and then resets every connection. Requests
// and answers on their way are lost, so some commits go unacknowledged.
func (l *link) cut(silence time.Duration) {
	l.flow.Lock()
	defer l.flow.Unlock()
	time.Sleep(silence)
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.conns {
		_, _ = c.SetLinger(0), c.Close() // pass may have closed it
	}
}
