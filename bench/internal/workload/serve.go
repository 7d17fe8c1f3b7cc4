package workload

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/punctual/punctual/bench/internal/ledger"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/record"
	"github.com/punctual/punctual/bench/internal/server"
)

// serve takes a real server through three phases: as many requests as it can
// answer, Rate requests a second, and every connection timing out at once. The
// clients share its process, so CPU and memory include theirs.
func serve(protocol server.Protocol) driver {
	return needs(func(r *run, p server.Timers) error {
		s, err := server.Start(p, protocol)
		if err != nil {
			return err
		}
		var all clients
		defer func() {
			r.sample.Timers.Add(s.Close())
			_ = all.each(func(_ int, c *server.Client) error { return c.Close() }) // the figures are in
		}()
		for range r.Connections {
			c, err := s.Dial()
			if err == nil {
				all = append(all, c)
				err = c.Request()
			}
			if err != nil {
				return fmt.Errorf("connecting %d clients, which takes two open files each: %w", r.Connections, err)
			}
		}
		defer r.measuring()()
		if err := r.saturate(all); err != nil {
			return err
		}
		if err := r.pace(all); err != nil {
			return err
		}
		return r.timeOutTogether(s, all)
	})
}

type clients []*server.Client

// each gives every client a goroutine, waits, and returns the first error.
func (all clients) each(work func(int, *server.Client) error) error {
	errs := make([]error, len(all))
	var wg sync.WaitGroup
	for i, c := range all {
		wg.Go(func() { errs[i] = work(i, c) })
	}
	wg.Wait()
	return cmp.Or(errs...)
}

// saturate is a closed loop, so it gives a rate but no honest latency.
func (r *run) saturate(all clients) error {
	var answered atomic.Int64
	cpu, start := meter.CPU(), meter.Now()
	err := all.each(func(_ int, c *server.Client) error {
		for n := int64(1); ; n++ {
			if err := c.Request(); err != nil || meter.Now()-start >= r.Window {
				answered.Add(n)
				return err
			}
		}
	})
	r.metric("requests", record.PerSecond, record.Higher, float64(answered.Load())/(meter.Now()-start).Seconds())
	r.took("request-cpu", (meter.CPU()-cpu)/time.Duration(answered.Load()))
	return err
}

// pace is an open loop: a request's latency counts from its planned instant,
// and the generator never waits for a client.
//
// The generator sleeps on the runtime's timers, which fire sooner in a process
// that a peer wakes often. That is no merit of the server, so the latency is
// also given from the instant at which the generator issued the request.
func (r *run) pace(all clients) error {
	total := int(float64(r.Rate) * r.Window.Seconds())
	type request struct{ planned, issued time.Duration }
	plans := make([]chan request, len(all))
	for i := range plans {
		plans[i] = make(chan request, total/len(all)+1)
	}
	latency, reply, lag := meter.NewRecorder(), meter.NewRecorder(), meter.NewRecorder()
	start := meter.Now() + 20*time.Millisecond // for the clients' goroutines to start
	percent := cpuMeter()
	go func() {
		for i := range total {
			planned := start + r.Window*time.Duration(i)/time.Duration(total)
			sleepUntil(planned)
			issued := meter.Now()
			lag.Record(issued - planned)
			plans[i%len(plans)] <- request{planned, issued}
		}
		for _, plan := range plans {
			close(plan)
		}
	}()
	err := all.each(func(i int, c *server.Client) error {
		for q := range plans[i] {
			if err := c.Request(); err != nil {
				return err
			}
			now := meter.Now()
			latency.Record(now - q.planned)
			reply.Record(now - q.issued)
		}
		return nil
	})
	r.warnIfShort(total, meter.Now()-start)
	cpu, lags, latencies, replies := percent(), lag.Histogram(), latency.Histogram(), reply.Histogram()
	r.latency(record.Request, latencies)
	r.took("reply-p50", time.Duration(replies.Percentile(50)))
	r.took("reply-p99", time.Duration(replies.Percentile(99)))
	if 2*lags.Percentile(50) > latencies.Percentile(50) {
		r.warn("most of the median request latency is the generator's own lag; compare the figures without it")
	}
	r.metric("cpu", record.Percent, record.Lower, cpu)
	r.histogram(record.GeneratorLag, lags)
	return err
}

// timeOutTogether measures from the common deadline until the last client has
// seen its connection closed.
func (r *run) timeOutTogether(s *server.Server, all clients) error {
	lead := 50*time.Millisecond + time.Duration(len(all))*100*time.Microsecond
	at, giveUp := meter.Now()+lead, time.Now().Add(lead+ledger.Patience)
	s.TimeOutAt(at)
	err := all.each(func(_ int, c *server.Client) error { return c.Last(giveUp) })
	r.took("all-timed-out", meter.Now()-at)
	r.metric("peak-rss", record.Bytes, record.Lower, float64(meter.PeakRSS()))
	time.Sleep(ledger.Linger)
	return err
}
