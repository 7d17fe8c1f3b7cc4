//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// faultKind is named as the report counts it.
type faultKind string

const (
	killed   faultKind = "SIGKILL"
	stopped  faultKind = "SIGSTOP past the lease"
	deployed faultKind = "orderly restart"
	crashed  faultKind = "crash of PostgreSQL"
	cut      faultKind = "connections reset"
	silenced faultKind = "connections silent past the lease"
	diskFull faultKind = "full disk"
	stalled  faultKind = "unplanned pause" // the machine gave a process no CPU
)

const (
	everyNode = -1
	// outage is long enough for a lease to lapse and another node to notice.
	outage = lease * 7 / 4
)

// fault is one blow to one node, or to all.
type fault struct {
	span
	kind faultKind
	node int
}

func (d *director) faultKinds() []faultKind {
	kinds := []faultKind{killed, killed, stopped, deployed}
	if d.server != nil {
		kinds = append(kinds, crashed, cut, silenced)
	}
	if d.small {
		kinds = append(kinds, diskFull)
	}
	return kinds
}

// strikeAll deals rounds of faults in random order, one at a time, until the
// run has had enough rounds and enough timers.
func (d *director) strikeAll(ctx context.Context) error {
	random := rand.New(rand.NewPCG(d.Seed, 1<<63))
	// progress waits until the store has acknowledged more timers, so that every
	// fault strikes nodes that are at work.
	progress := func() error {
		target := d.acknowledged.Load() + int64(d.Rate)/2
		if !eventually(func() bool { return d.acknowledged.Load() > target || ctx.Err() != nil }) {
			return fmt.Errorf("the store has stopped taking timers; the last errors were:\n%s", d.ledger.lastComplaints())
		}
		return ctx.Err()
	}
	kinds := d.faultKinds()
	for n := 0; ; n++ {
		if err := progress(); err != nil {
			return err
		}
		if n >= d.Rounds*len(kinds) && d.acknowledged.Load() >= int64(d.Timers) {
			return nil
		}
		if d.Rounds == 0 {
			continue
		}
		if n%len(kinds) == 0 {
			fmt.Fprintf(d.log, "round %d of faults begins, after %d timers\n", n/len(kinds)+1, d.acknowledged.Load())
			random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		time.Sleep(time.Duration(random.Int64N(int64(d.Calm))))
		kind := kinds[n%len(kinds)]
		if err := d.strike(ctx, kind, random.IntN(len(d.nodes))); err != nil {
			return fmt.Errorf("%s: %w", kind, err)
		}
	}
}

// strike deals one fault, and returns once it is over.
func (d *director) strike(ctx context.Context, kind faultKind, index int) (err error) {
	f, p := fault{kind: kind, node: index, span: span{From: now()}}, d.nodes[index].Load()
	switch kind {
	case killed:
		p.kill()
		err = d.start(ctx, index)
	case deployed:
		err = errors.Join(p.finish(), d.start(ctx, index))
	case stopped:
		err = p.cmd.Process.Signal(syscall.SIGSTOP)
		time.Sleep(outage)
		err = errors.Join(err, p.cmd.Process.Signal(syscall.SIGCONT))
	case cut:
		d.links[index].cut(0)
	case silenced:
		d.links[index].cut(outage)
	case crashed:
		f.node = everyNode
		d.server.Crash()
		time.Sleep(lease * 5 / 4)
		err = d.server.Restart()
	case diskFull:
		f.node = everyNode
		err = d.fillDisk()
	}
	f.To = now()
	d.ledger.struck(f)
	return err
}

// fillDisk leaves no room for the length of an outage. SQLite reuses the room
// that its files already have, so new timers are large meanwhile. It is an error
// if no call ever met the full disk.
func (d *director) fillDisk() error {
	filler, err := os.Create(filepath.Join(d.dir, "filler"))
	if err != nil {
		return err
	}
	before, block := d.ledger.fullDisks(), make([]byte, 1<<20)
	fill := func() (err error) {
		for err == nil {
			_, err = filler.Write(block)
		}
		return err
	}
	if err = fill(); errors.Is(err, syscall.ENOSPC) {
		err = nil
		d.padding.Store(32 << 10)
		if !eventually(func() bool { return errors.Is(fill(), syscall.ENOSPC) && d.ledger.fullDisks() > before }) {
			err = errors.New("no call reported that the disk was full")
		}
		time.Sleep(outage)
		d.padding.Store(0)
	}
	return errors.Join(err, filler.Close(), os.Remove(filler.Name()))
}
