package durable_test

import (
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// proxy is a network between a store and its PostgreSQL.
type proxy struct {
	url string

	stalled sync.RWMutex // no bytes pass while it is locked
	deaf    atomic.Bool  // answers of more than a few kB stop being read
	mu      sync.Mutex
	conns   []net.Conn
}

func newProxy(t *testing.T, serverURL string) *proxy {
	u := must(url.Parse(serverURL))(t)
	server := u.Host
	l := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	u.Host = l.Addr().String()
	p := &proxy{url: u.String()}
	t.Cleanup(func() {
		_ = l.Close()
		p.cut()
	})
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				_ = client.Close()
				continue
			}
			p.mu.Lock()
			p.conns = append(p.conns, client, upstream)
			p.mu.Unlock()
			go p.pass(t, client, upstream)
			go p.pass(t, upstream, client)
		}
	}()
	return p
}

func (p *proxy) pass(t *testing.T, from, to net.Conn) {
	defer func() { _, _ = from.Close(), to.Close() }()
	buffer := make([]byte, 8<<10)
	for {
		n, err := from.Read(buffer)
		if n == len(buffer) && p.deaf.Load() {
			<-t.Context().Done()
			return
		}
		p.stalled.RLock()
		_, _ = to.Write(buffer[:n])
		p.stalled.RUnlock()
		if err != nil {
			return
		}
	}
}

// cut closes every connection.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.conns {
		_ = c.Close()
	}
	p.conns = nil
}

// through returns the same database by another URL.
func (d *database) through(url string) *database {
	other := *d
	other.URL = url
	return &other
}

// stallable returns the same database, and a function that keeps stores opened
// through it from writing until resume is called.
func (d *database) stallable() (_ *database, stall func() (resume func())) {
	if d.Path != "" {
		return d, func() func() {
			tx, _ := d.begin()
			return func() { check(d.t, tx.Rollback()) }
		}
	}
	p := newProxy(d.t, d.URL)
	return d.through(p.url), func() func() {
		p.stalled.Lock()
		resume := sync.OnceFunc(p.stalled.Unlock)
		d.t.Cleanup(resume)
		return resume
	}
}
