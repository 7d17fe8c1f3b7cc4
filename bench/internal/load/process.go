package load

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gosimple/slug"

	"github.com/punctual/punctual/bench/internal/child"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

// role runs each peer in a child process, so that its CPU time and memory are
// its own.
const role child.Role[order, Progress, record.Sample] = "LOAD"

// longestSlug keeps a profile's file name within every system's limit.
const longestSlug = 80

type order struct {
	Spec     Spec
	Peer     string
	Profile  string // the start of the profiles' paths; empty: none
	Progress bool
}

// Comparison is one load for several peers.
type Comparison struct {
	Spec     Spec
	Peers    []peer.Spec
	Name     string
	Profile  string                       // an existing folder for profiles; empty: none
	Progress func(peer int, now Progress) // may be nil
}

// Run runs the peers one after the other. If ctx ends, or there is an error,
// the file still holds what ran.
func (c Comparison) Run(ctx context.Context) (*record.File, error) {
	f := record.New(record.KindLoad, c.Name, c.Spec.Seed)
	row := record.Row{ID: "load", Workload: "load", About: c.Spec.describe(), Params: c.Spec.params(), Samples: []record.Sample{}}
	stopClock := f.StartClock()
	var failures error
	for i, p := range c.Peers {
		if ctx.Err() != nil {
			f.Warnings = append(f.Warnings, p.Name+" did not run")
			continue
		}
		sample, err := c.runChild(ctx, i)
		if err != nil {
			f.Warnings = append(f.Warnings, fmt.Sprintf("%s gave no result: %v", p.Name, err))
			if ctx.Err() == nil {
				failures = errors.Join(failures, fmt.Errorf("peer %s: %w", p.Name, err))
			}
			continue
		}
		row.Samples = append(row.Samples, sample)
	}
	stopClock()
	f.Rows, f.Interrupted = []record.Row{row}, ctx.Err() != nil
	return f, failures
}

func (c Comparison) runChild(ctx context.Context, i int) (record.Sample, error) {
	o := order{Spec: c.Spec, Peer: c.Peers[i].Name, Progress: c.Progress != nil}
	if c.Profile != "" {
		name := slug.Make("load " + c.Name)
		o.Profile = filepath.Join(c.Profile, name[:min(len(name), longestSlug)]+"-"+o.Peer)
	}
	return role.Run(ctx, o, child.Options[Progress]{
		OnNote: func(now Progress) { c.Progress(i, now) },
		// An interrupted child still waits for its overdue timers.
		Grace:  2 * c.Spec.patience(),
		Stderr: os.Stderr,
	})
}

// ServeChild runs a load and exits, if Comparison.Run started this process.
// Otherwise it returns at once.
func ServeChild(peers *peer.Registry) {
	role.Serve(func(ctx context.Context, o order, progress func(Progress)) (record.Sample, error) {
		p, err := peers.Find(o.Peer)
		if err != nil {
			return record.Sample{}, err
		}
		if !o.Progress {
			progress = nil
		}
		stopProfile := func() error { return nil }
		if o.Profile != "" {
			if stopProfile, err = meter.Profile(o.Profile); err != nil {
				return record.Sample{}, err
			}
		}
		sample, err := measure(ctx, o.Spec, p, progress)
		if err := stopProfile(); err != nil {
			sample.Warnings = append(sample.Warnings, "a profile was not written: "+err.Error())
		}
		return sample, err
	})
}
