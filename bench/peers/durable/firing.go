package main

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/record"
)

// lateness sets timers 6 to 10 s ahead, beside the standing ones that crowd has
// left, and records how late each starts.
func (t *trial) lateness(standing int) error {
	window := t.seconds(4)
	start := exact(time.Now().Add(t.seconds(6)))
	random := rand.New(rand.NewPCG(t.Seed, 0))
	deadlines := make([]time.Time, max(1, int(float64(t.Size.Rate)*window.Seconds())))
	for i := range deadlines {
		deadlines[i] = exact(start.Add(time.Duration(random.Int64N(int64(window)))))
	}
	ran := newFirings(func(id int) time.Time {
		if id < standing {
			return start.Add(time.Hour) // a standing timer that runs is early
		}
		return deadlines[id-standing]
	})
	var busy float64
	err := t.working(ran.fire, func() (err error) {
		if err := t.fill(standing, standing+len(deadlines), ran.due); err != nil {
			return err
		}
		t.warnIfPast(start)
		time.Sleep(time.Until(start))
		if busy, err = machineCPU(window); err != nil {
			return err
		}
		return t.await(ran, len(deadlines))
	})
	if err != nil {
		return err
	}
	h := ran.lateness.Histogram()
	t.sample.Histograms = map[string]record.Histogram{record.Lateness: h}
	t.metric("p50", record.Nanoseconds, record.Lower, float64(h.Percentile(50)))
	t.metric("p99", record.Nanoseconds, record.Lower, float64(h.Percentile(99)))
	t.metric("max", record.Nanoseconds, record.Lower, float64(h.Max))
	t.metric("cpu", record.Percent, record.Lower, busy)
	t.memory()
	return t.audit(tally{set: standing + len(deadlines), standing: standing, ran: ran})
}

// machineCPU waits for window, and returns what all processes used meanwhile,
// as a percentage of one core.
func machineCPU(window time.Duration) (float64, error) {
	before, errBefore := cpu.Times(false)
	time.Sleep(window)
	after, errAfter := cpu.Times(false)
	if len(before) == 0 || len(after) == 0 {
		return 0, errors.Join(errors.New("the system does not tell its CPU time"), errBefore, errAfter)
	}
	used := func(c cpu.TimesStat) float64 { return c.User + c.Nice + c.System + c.Irq + c.Softirq }
	return max(0, 100*(used(after[0])-used(before[0]))/window.Seconds()), nil
}

func (t *trial) memory() { t.metric("peak-rss", record.Bytes, record.Lower, float64(meter.PeakRSS())) }

func (t *trial) warnIfPast(moment time.Time) {
	if time.Now().After(moment) {
		t.sample.Warnings = append(t.sample.Warnings, "setting the timers took longer than planned, which may add to their lateness")
	}
}

func (t *trial) burst() error {
	n := t.Size.Burst
	// River's scheduler looks 5 s ahead, and first runs when the worker starts.
	notice := t.seconds(4.9)
	filling := t.seconds(float64(n) / 25_000)
	due := exact(time.Now().Add(filling + notice))
	ran := newFirings(func(int) time.Time { return due })
	if err := t.fill(0, n, ran.due); err != nil {
		return err
	}
	if err := t.q.index(t.ctx); err != nil {
		return err
	}
	t.warnIfPast(due.Add(-notice / 2))
	time.Sleep(time.Until(due.Add(-notice)))
	if err := t.working(ran.fire, func() error { return t.await(ran, n) }); err != nil {
		return err
	}
	t.metric("done", record.Nanoseconds, record.Lower, float64(max(ran.last.Sub(due), 0)))
	t.sample.Histograms = map[string]record.Histogram{record.Lateness: ran.lateness.Histogram()}
	return t.audit(tally{set: n, ran: ran})
}

// crowd leaves n timers standing, in a table whose indexes are littered with
// the old rows of timers that were moved or have run.
func (t *trial) crowd(n int) error {
	churn := n / 10
	ran := newFirings(spread(time.Now().Add(-2 * time.Hour)))
	err := errors.Join(t.fill(0, n, hoursAhead(2)), t.fill(0, churn, hoursAhead(3)), t.fill(n, n+churn, ran.due))
	if err != nil {
		return err
	}
	if err := t.working(ran.fire, func() error { return t.await(ran, churn) }); err != nil {
		return err
	}
	return t.audit(tally{set: churn, inherited: n, ran: ran})
}

// backlog runs about the first few of the n overdue timers in the database.
func (t *trial) backlog(n, few int) error {
	began := time.Now()
	ran := newFirings(func(int) time.Time { return began })
	if err := t.working(ran.fire, func() error { return t.await(ran, few) }); err != nil {
		return err
	}
	t.memory()
	t.rate(ran.count(), ran.last.Sub(began))
	return t.audit(tally{set: n, standing: n - max(ran.count(), few), ran: ran})
}

func (t *trial) idle() error {
	ran := newFirings(hoursAhead(1))
	if err := t.q.set(t.ctx, 0, ran.due(0)); err != nil {
		return err
	}
	err := t.working(ran.fire, func() error {
		time.Sleep(t.seconds(1.5)) // River's services each run once in their first second
		before, errBefore := statements(t.ctx, t.order)
		began := time.Now()
		time.Sleep(t.seconds(3))
		after, errAfter := statements(t.ctx, t.order)
		t.metric("statements", record.PerSecond, record.Lower, float64(after-before)/time.Since(began).Seconds())
		if errAfter == nil && after == 0 {
			errAfter = errors.New("no statement was counted, not even those that made the tables")
		}
		return errors.Join(errBefore, errAfter)
	})
	if err != nil {
		return err
	}
	return t.audit(tally{set: 1, standing: 1, ran: ran})
}
