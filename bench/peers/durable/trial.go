package main

import (
	"context"
	"errors"
	"time"

	"github.com/punctual/punctual/bench/internal/record"
)

// trial is one peer, open on one database, with the figures taken so far.
type trial struct {
	order
	ctx    context.Context
	q      queue
	sample record.Sample
}

// try opens the peer of o, and returns what work recorded.
func try(ctx context.Context, o order, counted bool, work func(*trial) error) (record.Sample, error) {
	q, err := open(ctx, o, counted)
	if err != nil {
		return record.Sample{}, err
	}
	t := trial{order: o, ctx: ctx, q: q, sample: record.Sample{Peer: o.Peer}}
	err = work(&t)
	return t.sample, errors.Join(err, q.close())
}

func (t *trial) metric(name, unit string, better record.Direction, value float64) {
	t.sample.Metrics = append(t.sample.Metrics, record.Metric{Name: name, Unit: unit, Better: better, Value: value})
}

func (t *trial) rate(n int, took time.Duration) {
	t.metric("rate", record.PerSecond, record.Higher, float64(n)/took.Seconds())
}

func (t *trial) seconds(n float64) time.Duration { return time.Duration(n * float64(t.Size.Second)) }

// exact rounds t down to what both databases store, so that a deadline comes
// back as it was set.
func exact(t time.Time) time.Time { return t.Truncate(time.Microsecond) }

// spread gives timers distinct deadlines in the hour after start, in an order
// that has nothing to do with their numbers.
func spread(start time.Time) func(id int) time.Time {
	const prime = 2_654_435_761
	start = exact(start)
	return func(id int) time.Time {
		return start.Add(time.Duration(int64(id)*prime%time.Hour.Microseconds()) * time.Microsecond)
	}
}

func hoursAhead(n time.Duration) func(id int) time.Time { return spread(time.Now().Add(n * time.Hour)) }

// fill sets the timers from first up to end, in as few calls as SetMany allows.
func (t *trial) fill(first, end int, at func(id int) time.Time) error {
	const batch = 100_000
	for ; first < end; first += batch {
		if err := t.q.setMany(t.ctx, first, min(first+batch, end), at); err != nil {
			return err
		}
	}
	return nil
}

// working runs a worker for as long as during lasts.
func (t *trial) working(handle func(id int), during func() error) error {
	ctx, stop := context.WithCancel(t.ctx)
	ended := make(chan error, 1)
	go func() { ended <- t.q.run(ctx, handle) }()
	err := during()
	stop()
	return errors.Join(err, <-ended)
}
