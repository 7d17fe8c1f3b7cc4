package workload

import (
	"slices"
	"time"

	"github.com/punctual/punctual/bench/internal/ledger"
	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

const planPeriod = 100 * time.Millisecond

// repeat runs Timers plans for Window, their phases spread over one period.
func repeat(r *run, p peer.Plans) error {
	plans, late := make([]ledger.Series, r.Timers), meter.NewRecorder()
	start := meter.Now()
	for i := range plans {
		s := &plans[i]
		task := func() { s.Run(late) }
		sleepUntil(start + planPeriod*time.Duration(i)/time.Duration(len(plans)))
		s.StartFor(planPeriod, int64(r.Window/planPeriod))
		if err := p.Repeat(planPeriod, task); err != nil {
			return err
		}
	}
	end := r.measuring()
	cpu, _ := r.watch(meter.Now(), nothing)
	end()
	ledger.WaitForSeries(ledger.Patience, plans)

	account, skipped := ledger.AuditSeries(plans)
	r.sample.Timers.Add(account)
	drifts := make([]time.Duration, len(plans))
	for i := range plans {
		drifts[i] = plans[i].Drift()
	}
	slices.Sort(drifts)
	r.latency(record.Lateness, late.Histogram())
	r.metric("cpu", record.Percent, record.Lower, cpu)
	r.took("drift", drifts[len(drifts)/2])
	r.metric("skipped", record.Count, record.Lower, float64(skipped))
	return nil
}
