package server

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/punctual/punctual/bench/internal/child"
	"github.com/punctual/punctual/bench/internal/meter"
)

// clientsGrace is how long the clients' process has to end once it is asked to.
const clientsGrace = time.Minute

// Talk is what clients send.
type Talk int

const (
	// Requests go out on each connection in turn, and each gets a reply.
	Requests Talk = iota
	// KeepAlives go out on each connection in turn, at other instants than its pings.
	KeepAlives
	// Pongs answer the server's pings, after a first message at the Rate.
	Pongs
)

// Clients describes TCP clients that run in a process of their own.
type Clients struct {
	Talk        Talk
	Connections int
	Rate        float64 // messages a second, on all connections together
	Seed        uint64
}

type clientsOrder struct {
	Clients
	Port int // on loopback
}

// The only note of the clients' process says that its traffic is steady.
const clientsRole child.Role[clientsOrder, struct{}, struct{}] = "CLIENTS"

// ServeChild runs clients and exits, if Host started this process. Otherwise it
// returns at once. A program that calls Host calls it first.
func ServeChild() {
	clientsRole.Serve(func(ctx context.Context, o clientsOrder, note func(struct{})) (struct{}, error) {
		return struct{}{}, o.run(ctx, func() { note(struct{}{}) })
	})
}

// Host starts the clients, and calls handle on a goroutine for each of their
// connections. It returns once their traffic is steady. Calling stop ends the
// clients, and waits for every handle to return.
func Host(clients Clients, handle func(net.Conn)) (stop func() error, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var errAccept, errClients error
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				if !errors.Is(err, net.ErrClosed) {
					errAccept = fmt.Errorf("accepting %d clients, which takes an open file each: %w", clients.Connections, err)
					cancel()
					_ = listener.Close() // or the clients would wait in its backlog
				}
				return
			}
			running.Go(func() {
				handle(conn)
				_ = conn.Close() // nothing is left to send
			})
		}
	})
	steady := make(chan struct{})
	running.Go(func() {
		order := clientsOrder{clients, listener.Addr().(*net.TCPAddr).Port}
		_, errClients = clientsRole.Run(ctx, order, child.Options[struct{}]{Grace: clientsGrace, OnNote: func(struct{}) { close(steady) }})
		cancel()
		_ = listener.Close() // ends the loop above, unless that closed it first
	})
	stop = func() error {
		cancel()
		running.Wait()
		return errors.Join(errAccept, errClients)
	}
	select {
	case <-steady:
		return stop, nil
	case <-ctx.Done():
		return nil, stop()
	}
}

// run is the clients' process. Its exit closes the connections.
func (o clientsOrder) run(ctx context.Context, steady func()) error {
	conns := make([]*net.TCPConn, o.Connections)
	for i := range conns {
		conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: loopback, Port: o.Port})
		if err == nil {
			err = conn.SetLinger(0) // or thousands of ports would stay taken for a minute
		}
		if err != nil {
			return fmt.Errorf("connecting %d clients, which takes an open file each: %w", o.Connections, err)
		}
		conns[i] = conn
	}
	if o.Talk == Requests {
		steady()
		return o.request(ctx, conns)
	}
	for _, conn := range conns {
		if o.Talk == Pongs {
			go Echo(conn, func() {})
		} else {
			go discard(conn)
		}
	}
	dice := rand.New(rand.NewPCG(o.Seed, 0))
	pace := o.pacer(dice)
	if err := sendRound(ctx, conns, pace); err != nil {
		return err
	}
	steady()
	// A connection's pings keep the phase of its first message, so later rounds
	// take another order.
	dice.Shuffle(len(conns), func(i, j int) { conns[i], conns[j] = conns[j], conns[i] })
	for o.Talk == KeepAlives && ctx.Err() == nil {
		if err := sendRound(ctx, conns, pace); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return nil
}

// pacer returns a function that blocks until the next message is due. Each has
// an equal span of time, and a random instant in it, so that messages are
// irregular but every window holds the same number.
func (o clientsOrder) pacer(dice *rand.Rand) (pace func()) {
	start, sent := meter.Now(), 0.0
	return func() {
		meter.BlockUntil(start + time.Duration((sent+dice.Float64())/o.Rate*float64(time.Second)))
		sent++
	}
}

// sendRound sends a message on each connection, unless ctx ends first.
func sendRound(ctx context.Context, conns []*net.TCPConn, pace func()) error {
	message := []byte{request}
	for i := 0; i < len(conns) && ctx.Err() == nil; i++ {
		pace()
		if _, err := conns[i].Write(message); err != nil {
			return err
		}
	}
	return nil
}

// discard reads conn until it ends. It does without the large buffer of io.Copy.
func discard(conn net.Conn) {
	for message := make([]byte, 1); ; {
		if _, err := conn.Read(message); err != nil {
			return
		}
	}
}

// request sends requests until ctx ends. It reads a reply only when that
// connection's turn comes again, so that replies wake no thread here, and the
// clients leave the cores to the server.
func (o clientsOrder) request(ctx context.Context, conns []*net.TCPConn) error {
	pace, message := o.pacer(rand.New(rand.NewPCG(o.Seed, 0))), []byte{request}
	for i := 0; ctx.Err() == nil; i++ {
		conn := conns[i%len(conns)]
		if i >= len(conns) {
			if _, err := conn.Read(message); err != nil {
				return err
			}
		}
		pace()
		if _, err := conn.Write(message); err != nil {
			return err
		}
	}
	return nil
}

// Echo calls work for each byte from conn, and then sends the byte back, until
// the connection ends. It uses no timer.
func Echo(conn net.Conn, work func()) {
	for message := make([]byte, 1); ; {
		if _, err := conn.Read(message); err != nil {
			return
		}
		work()
		if _, err := conn.Write(message); err != nil {
			return
		}
	}
}
