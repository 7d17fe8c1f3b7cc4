package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/punctual/punctual/bench/internal/child"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/record"
	"github.com/punctual/punctual/internal/pgtest"
)

// longestSample ends a sample whose peer hangs.
const longestSample = 15 * time.Minute

const sampler child.Role[order, struct{}, record.Sample] = "DURABLE"

// plan is what the command line asked for.
type plan struct {
	rows            []row
	size            size
	count           int // 0: each row's own
	seed            uint64
	profile, output string
}

// order tells a child which sample to take.
type order struct {
	Row, Peer string
	Size      size
	Database  string // a file or a URL
	Seed      uint64
	Profile   string
}

// run takes every sample, and always returns a record of what ran. A row's
// peers run back to back and take turns to go first; its repetitions lie a
// whole round apart.
func (p *plan) run(ctx context.Context, progress io.Writer) (*record.File, error) {
	began := time.Now()
	f := record.New(record.KindBench, "durable timers", p.seed)
	stopClock := f.StartClock()
	var dbs databases
	if slices.ContainsFunc(p.rows, func(r row) bool { return slices.ContainsFunc(r.peers, onPostgres) }) {
		err := dbs.startServer(ctx)
		if errors.Is(err, pgtest.ErrMissing) {
			fmt.Fprintln(progress, "SKIPPED PostgreSQL and River:", err)
			f.Warnings = append(f.Warnings, "only SQLite was measured: "+err.Error())
		} else if err != nil {
			return f, errors.Join(err, dbs.close())
		} else {
			f.Name += ", on SQLite and PostgreSQL " + dbs.version
		}
	}
	rounds := 0
	for _, r := range p.rows {
		f.Rows = append(f.Rows, record.Row{ID: r.id, Workload: r.workload(), About: r.about, Params: r.params})
		rounds = max(rounds, cmp.Or(p.count, r.count))
	}
	var failures []error
	for round := range rounds {
		for i, r := range p.rows {
			for k := range r.peers {
				peer := r.peers[(k+round)%len(r.peers)]
				if ctx.Err() != nil || round >= cmp.Or(p.count, r.count) || onPostgres(peer) && dbs.server == nil {
					continue
				}
				fmt.Fprintf(progress, "[%3.0f s] %s, %s\n", time.Since(began).Seconds(), r.id, peer)
				sample, err := p.sample(ctx, &dbs, r, peer, round+1)
				if err == nil {
					f.Rows[i].Samples = append(f.Rows[i].Samples, sample)
				} else if ctx.Err() == nil {
					failures = append(failures, fmt.Errorf("%s on %s failed: %w", r.id, peer, err))
					f.Warnings = append(f.Warnings, r.id+" on "+peer+" failed")
				}
			}
		}
	}
	f.Rows = slices.DeleteFunc(f.Rows, func(r record.Row) bool { return len(r.Samples) == 0 })
	f.Marks, f.Interrupted = marks(f, p.size), ctx.Err() != nil
	stopClock()
	return f, errors.Join(append(failures, dbs.close())...)
}

// sample makes an empty database, stocks it if the row asks for that, and has
// a new process measure it.
func (p *plan) sample(ctx context.Context, dbs *databases, r row, peer string, repetition int) (s record.Sample, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, longestSample, fmt.Errorf("no result after %v", longestSample))
	defer cancel()
	o := order{Row: r.id, Peer: peer, Size: p.size, Seed: p.seed + uint64(repetition)}
	if p.profile != "" {
		o.Profile = filepath.Join(p.profile, fmt.Sprintf("%s.%s.%d", strings.ReplaceAll(r.id, "/", "_"), peer, repetition))
	}
	var drop func() error
	if o.Database, drop, err = dbs.create(ctx, peer, r.counted); err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, drop()) }()
	var stocked record.Sample
	if r.stock != nil {
		if stocked, err = try(ctx, o, r.counted, r.stock); err != nil {
			return s, err
		}
	}
	s, err = sampler.Run(ctx, o, child.Options[struct{}]{})
	s.Timers.Add(stocked.Timers)
	s.Repetition = repetition
	return s, err
}

// takeSample is the whole of a child's work.
func takeSample(ctx context.Context, o order, _ func(struct{})) (s record.Sample, err error) {
	if o.Profile != "" {
		stop, errStart := meter.Profile(o.Profile)
		if errStart != nil {
			return s, errStart
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	rows := catalog(o.Size)
	r := rows[slices.IndexFunc(rows, func(r row) bool { return r.id == o.Row })]
	s, err = try(ctx, o, r.counted, r.measure)
	s.CPUSeconds, s.PeakRSSBytes = meter.CPU().Seconds(), meter.PeakRSS()
	return s, err
}
