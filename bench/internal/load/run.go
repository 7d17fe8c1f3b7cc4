package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/punctual/punctual/bench/internal/ledger"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

const (
	// mostOverdue bounds memory under overload: an overdue timer of package
	// time is a goroutine.
	mostOverdue = 500_000
	// progressEvery trades a lively display for wake-ups in the measured process.
	progressEvery = 250 * time.Millisecond
)

// Progress is the state of a run that is under way.
type Progress struct {
	Elapsed          time.Duration
	Scheduled, Fired int64
}

// run is one load on one peer.
type run struct {
	spec      Spec
	arm       afterFunc
	start     time.Duration // on meter.Now
	producers []*producer

	book          *ledger.Ledger
	lag           *meter.Recorder
	standingFired atomic.Int64
	hurry         atomic.Bool // the run was interrupted: callbacks skip their work
	swamped       atomic.Bool // more than mostOverdue timers were overdue
}

// Accepts returns an error if the peer cannot be opened for s, or lacks its
// kind of timer.
func (s Spec) Accepts(p peer.Spec) error {
	opened, _, err := s.open(p)
	if err == nil {
		opened.Close()
	}
	return err
}

func (s Spec) open(p peer.Spec) (peer.Peer, afterFunc, error) {
	s.Options.StopOnly = s.Resets == 0
	opened, err := p.Open(s.Options)
	if err != nil {
		return nil, nil, fmt.Errorf("peer %s: %w", p.Name, err)
	}
	arm, err := s.armer(opened)
	if err != nil {
		opened.Close()
		return nil, nil, fmt.Errorf("peer %s: %w", p.Name, err)
	}
	return opened, arm, nil
}

// measure puts the load s on p, in this process. If ctx ends first, the sample
// covers what ran. progress may be nil.
func measure(ctx context.Context, s Spec, p peer.Spec, progress func(Progress)) (record.Sample, error) {
	opened, arm, err := s.open(p)
	if err != nil {
		return record.Sample{}, err
	}
	defer opened.Close()
	r := &run{spec: s, arm: arm, book: ledger.New(), lag: meter.NewRecorder()}
	for id := range s.Producers {
		r.producers = append(r.producers, newProducer(r, id))
	}
	if s.Pending > 0 {
		r.standBy(ctx, opened.(peer.Funcs))
	}
	defer context.AfterFunc(ctx, func() { r.hurry.Store(true) })()

	cpu := meter.CPU()
	r.start = meter.Now()
	if progress != nil {
		defer r.watch(progress)()
	}
	var producing sync.WaitGroup
	for _, p := range r.producers {
		producing.Go(func() { p.produce(ctx) })
	}
	producing.Wait()
	ledger.Wait(s.patience(), r.book.Open)
	share := 100 * float64(meter.CPU()-cpu) / float64(max(r.now(), tick))
	time.Sleep(ledger.Linger)
	return r.sample(p.Name, share, ctx.Err() != nil), nil
}

func (r *run) now() time.Duration { return meter.Now() - r.start }

// standBy arms the far timers, due well after the run can have ended.
func (r *run) standBy(ctx context.Context, p peer.Funcs) {
	random := rand.New(rand.NewPCG(r.spec.Seed, MaxProducers))
	fired := func() { r.standingFired.Add(1) }
	for i := 0; i < r.spec.Pending && ctx.Err() == nil; i++ {
		p.AfterFunc(r.spec.Duration+24*time.Hour+time.Duration(random.Int64N(int64(time.Hour))), fired)
	}
	runtime.GC() // so that the run does not start in the middle of set-up's collection
}

// watch reports progress until stop is called.
func (r *run) watch(progress func(Progress)) (stop func()) {
	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for ticks := time.Tick(progressEvery); ; {
			select {
			case <-ticks:
				a := r.book.Account()
				progress(Progress{r.now(), a.Scheduled, a.Fired})
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		watching.Wait()
	}
}

// work keeps the processor busy as a callback would.
func (r *run) work() {
	if r.spec.Work == 0 {
		return
	}
	for end := r.now() + r.spec.Work; r.now() < end; {
		if r.hurry.Load() {
			return
		}
	}
}

// overloaded reports whether too many timers are overdue, or ever were.
func (r *run) overloaded() bool {
	if float64(r.book.Open()) > 1.1*r.spec.inFlight()+mostOverdue {
		r.swamped.Store(true)
	}
	return r.swamped.Load()
}

// patience is how long nothing may fire before the overdue timers count as lost.
func (s Spec) patience() time.Duration { return ledger.Patience + 2*s.Work + s.Options.Slack }
