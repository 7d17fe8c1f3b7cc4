package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/punctual/punctual/bench/internal/record"
	"github.com/punctual/punctual/bench/internal/workload"
)

// turn is one child process to run.
type turn struct {
	row        int // in Plan.rows
	peer       string
	repetition int
}

// turns lists the plan's samples in order. A row's peers run back to back, so
// that they meet the same machine, and take turns to go first. Its repetitions
// lie a whole round apart, so that one noisy spell spoils only one.
func (p *Plan) turns() []turn {
	var turns []turn
	for round := range MaxCount {
		for i, row := range p.rows {
			if round >= row.count {
				continue
			}
			for k := range row.Peers {
				turns = append(turns, turn{i, row.Peers[(k+round)%len(row.Peers)], round + 1})
			}
		}
	}
	return turns
}

// Run takes every sample, calling progress, if not nil, before each. It always
// returns a record of what ran. If ctx ends, that is marked as interrupted. The
// error tells of children that failed; the run goes on without their samples.
func (p *Plan) Run(ctx context.Context, progress func(Progress)) (*record.File, error) {
	f := record.New(record.KindBench, p.cfg.Name, p.cfg.Seed)
	defer f.StartClock()()
	f.Warnings = slices.Clone(p.warnings)
	for _, row := range p.rows {
		f.Rows = append(f.Rows, record.Row{ID: row.ID, Workload: row.Workload, About: row.About, Params: row.Params.Named(row.CPUs)})
	}
	var failures []error
	turns := p.turns()
	for done, t := range turns {
		row := p.rows[t.row]
		if progress != nil {
			progress(Progress{Done: done, Total: len(turns), Row: row.ID, Peer: t.peer})
		}
		sample, err := spawn(ctx, p.order(t), row.CPUs)
		if err != nil && ctx.Err() != nil {
			f.Interrupted = true
			break
		}
		if err != nil {
			err = fmt.Errorf("%s on %s failed: %w", row.ID, t.peer, err)
			headline, _, _ := strings.Cut(err.Error(), "\n")
			failures, f.Warnings = append(failures, err), append(f.Warnings, headline)
			continue
		}
		sample.Repetition = t.repetition
		f.Rows[t.row].Samples = append(f.Rows[t.row].Samples, sample)
	}
	f.Rows = slices.DeleteFunc(f.Rows, func(r record.Row) bool { return len(r.Samples) == 0 })
	f.Marks = workload.Marks(f)
	return f, errors.Join(failures...)
}

// order gives every peer of a repetition the same seed, and so the same timers.
func (p *Plan) order(t turn) order {
	row := p.rows[t.row]
	job := workload.Job{Workload: row.Workload, Params: row.Params, Seed: p.cfg.Seed + uint64(t.repetition)}
	if p.cfg.Profile != "" {
		job.Profile = filepath.Join(p.cfg.Profile, fmt.Sprintf("%s.%s.%d", strings.ReplaceAll(row.ID, "/", "_"), t.peer, t.repetition))
	}
	return order{Peer: t.peer, Job: job}
}
