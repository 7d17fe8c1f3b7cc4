package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/punctual/punctual/bench/internal/record"
	"github.com/punctual/punctual/internal/pgtest"
)

func TestMain(m *testing.M) {
	sampler.Serve(takeSample)
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var tiny = size{Rate: 500, Callers: 4, Burst: 100, Pending: 200, Second: 20 * time.Millisecond}

func TestEveryRowAccountsForItsTimers(t *testing.T) {
	server, err := pgtest.Start(pgtest.Options{NoSync: true})
	pgtest.Check(t, err)
	must(t, server.Close())

	p := plan{size: tiny, count: 1}
	must(t, p.choose("", nil))
	f, err := p.run(t.Context(), io.Discard)
	must(t, err)
	must(t, save(t.TempDir(), f))
	for _, want := range p.rows {
		r, _ := f.Row(want.id)
		for _, peer := range want.peers {
			if a := r.Timers(peer); a.Scheduled == 0 || a.Scheduled != a.Fired+a.Canceled || !a.Sound() {
				t.Errorf("%s on %s: %+v", want.id, peer, a)
			}
		}
	}
	if len(f.Marks) != 17 {
		t.Errorf("%d marks, not 17: %+v", len(f.Marks), f.Marks)
	}
}

// faulty spoils what a sound queue does with timer 0.
type faulty struct {
	queue
	fault string
}

func (q faulty) setMany(ctx context.Context, first, end int, at func(int) time.Time) error {
	if q.fault == "drops" {
		first++
	}
	return q.queue.setMany(ctx, first, end, at)
}

func (q faulty) cancel(ctx context.Context, id int) error {
	if id == 0 {
		return nil
	}
	return q.queue.cancel(ctx, id)
}

func (q faulty) run(ctx context.Context, handle func(int)) error {
	return q.queue.run(ctx, func(id int) {
		if handle(id); id == 0 {
			handle(id)
		}
	})
}

func TestFaultyPeerIsCaught(t *testing.T) {
	early := func(t *trial) error {
		ran := newFirings(hoursAhead(1))
		ran.fire(0)
		return t.audit(tally{set: 1, ran: ran})
	}
	for fault, c := range map[string]struct {
		measure func(*trial) error
		want    record.Account
	}{
		"drops":   {(*trial).setMany, record.Account{Lost: 1}},
		"keeps":   {(*trial).cancels, record.Account{Doubled: 1}},
		"repeats": {(*trial).burst, record.Account{Doubled: 1}},
		"hurries": {early, record.Account{Early: 1}},
	} {
		o := order{Peer: oursSQLite, Size: tiny, Database: filepath.Join(t.TempDir(), "timers.db")}
		s, err := try(t.Context(), o, false, func(t *trial) error {
			t.q = faulty{t.q, fault}
			return c.measure(t)
		})
		must(t, err)
		if got := (record.Account{Lost: s.Timers.Lost, Doubled: s.Timers.Doubled, Early: s.Timers.Early}); got != c.want {
			t.Errorf("a peer that %s a timer: %+v, want %+v", fault, got, c.want)
		}
	}
}

func TestMarksCompareWithTheBetterRival(t *testing.T) {
	sample := func(peer, metric string, better record.Direction, v float64) record.Sample {
		return record.Sample{Peer: peer, Metrics: []record.Metric{{Name: metric, Better: better, Value: v}}}
	}
	got := marks(&record.File{Rows: []record.Row{
		{ID: "set/callers=64", Samples: []record.Sample{
			sample(oursPostgres, "rate", record.Higher, 8), sample(riverPlain, "rate", record.Higher, 1), sample(riverTuned, "rate", record.Higher, 2),
		}},
		{ID: "burst/timers=50000", Samples: []record.Sample{sample(oursPostgres, "done", record.Lower, 1), sample(riverTuned, "done", record.Lower, 4)}},
	}}, fullSize)
	if len(got) != 2 || got[0].Measured != 4 || got[0].Meets(got[0].Must) || got[1].Measured != 4 || !got[1].Meets(got[1].Must) {
		t.Errorf("got %+v", got)
	}
}

func TestBadInput(t *testing.T) {
	for line, words := range map[string]string{
		"--run nothing": "the rows are lateness", "--run (": "regular expression", "--peers asynq": "no peer",
		"--count 0": "out of range", "--rate fast": "not a number", "idle": "only flags",
	} {
		var out strings.Builder
		if status := execute(t.Context(), strings.Fields(line), &out, &out); status != 2 || !strings.Contains(out.String(), words) {
			t.Errorf("%s: status %d, %s", line, status, &out)
		}
	}
}
