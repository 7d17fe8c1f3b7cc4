package doctor

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/record"
)

const us = time.Microsecond

func always(late time.Duration, cpu float64) Trial {
	r := meter.NewRecorder()
	r.Record(late)
	return Trial{r.Histogram(), cpu}
}

func TestAdviceFollowsTheFindings(t *testing.T) {
	healthy := Findings{
		Machine: record.Machine{Cores: 8, GOMAXPROCS: 8}, ClockRead: 30, Timerfd: true, Pinning: true,
		System: always(10*us, 1), Time: always(500*us, 2), Engine: always(50*us, 2), WithSpin: always(us, 15),
		Streams: []Stream{{10_000, always(500*us, 8), always(100*us, 4), always(1000*us, 4)}},
	}
	for _, want := range []string{"5.00 to 10.0 times lower than time's", "1.00 for lone sleeps, 0.50 at 10,000/s: time is nowhere",
		"Leave Slack unset", "Set Spin to", "15.0% of a core in place of 2.00%"} {
		if !strings.Contains(healthy.String(), want) {
			t.Errorf("want %q for a healthy machine:\n%s", want, healthy)
		}
	}
	engineIsLate := func(f *Findings, d time.Duration) { f.Engine, f.Streams[0].Engine = always(d, 2), always(d, 4) }
	for want, change := range map[string]func(*Findings){
		"burn the CPU quota":         func(f *Findings) { f.Quota = 1.5 },
		"few cores to spare":         func(f *Findings) { f.Machine.GOMAXPROCS = 2 },
		"it gains little":            func(f *Findings) { f.WithSpin = f.Engine },
		"workers would run unpinned": func(f *Findings) { f.Pinning = false },
		"Without timerfd":            func(f *Findings) { f.Timerfd = false; engineIsLate(f, 500*us) },
		"time is about as punctual":  func(f *Findings) { engineIsLate(f, 500*us) },
		"Stay on time":               func(f *Findings) { engineIsLate(f, 2000*us) },
		"from 1.00 to 10.0 times":    func(f *Findings) { f.Streams[0].Engine = f.Streams[0].Time },
		"use ResetAt":                func(f *Findings) { f.ClockRead = us },
		"woke 5.00 ms late":          func(f *Findings) { f.System = always(5000*us, 1) },

		"3.00 at 10,000/s: time is cheaper at 10,000/s.":        func(f *Findings) { f.Streams[0].Engine.CPU = 24 },
		"at 10,000/s it uses 2.00% of a core in place of 4.00%": func(f *Findings) { f.Streams[0].WithSlack.CPU = 2 },
	} {
		f := healthy
		f.Streams = slices.Clone(f.Streams)
		change(&f)
		if !strings.Contains(f.String(), want) || strings.Contains(healthy.String(), want) {
			t.Errorf("want %q here, and not for a healthy machine:\n%s", want, f)
		}
	}
}

func TestExamine(t *testing.T) {
	defer func(all []int) { rates = all }(rates)
	rates = []int{1000}
	f, err := Examine(t.Context())
	if err != nil || f.Machine.Cores < 1 {
		t.Fatalf("%+v, %v", f.Machine, err)
	}
	s := f.Streams[0]
	for i, trial := range []Trial{f.System, f.Time, f.Engine, f.WithSpin, s.Time, s.Engine, s.WithSlack} {
		if n := trial.Lateness.Count(); n != 300 {
			t.Errorf("trial %d ended %d of 300 waits at or after their deadlines", i, n)
		}
	}
	if f.WithSpin.CPU <= 0 {
		t.Error("spinning used no CPU")
	}
}
