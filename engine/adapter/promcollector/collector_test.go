package promcollector_test

import (
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	dto "github.com/prometheus/client_model/go"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/adapter/internal/enginetest"
	"github.com/punctual/punctual/engine/adapter/promcollector"
)

// scrape returns e's metrics by name, through a registry that checks them
// against their descriptions.
func scrape(t *testing.T, e *engine.Engine) map[string]*dto.Metric {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(promcollector.New(e))
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	metrics := map[string]*dto.Metric{}
	for _, f := range families {
		metrics[f.GetName()] = f.GetMetric()[0]
	}
	return metrics
}

func TestPassesTheLinter(t *testing.T) {
	problems, err := testutil.CollectAndLint(promcollector.New(enginetest.New(t, engine.Options{})))
	if err != nil || len(problems) > 0 {
		t.Fatalf("problems %v, error %v", problems, err)
	}
}

func TestEachMetricHasItsOwnValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := enginetest.New(t, engine.Options{Workers: 1, OnPanic: func(any, []byte) {}})
		arm := func(n int, d time.Duration, f func()) {
			for range n {
				e.AfterFunc(d, f)
			}
		}
		release := make(chan struct{})
		defer close(release)
		arm(2, time.Second, func() { panic("on purpose") })
		arm(1, 2*time.Second, func() { <-release })
		arm(5, 3*time.Second, func() {})
		arm(7, time.Hour, func() {})
		for range 11 {
			e.AfterFunc(time.Hour, func() {}).Stop()
		}
		time.Sleep(time.Minute)

		got, stats := scrape(t, e), e.Stats()
		coarse := map[bool]float64{true: 1}[stats.Coarse]
		for name, want := range map[string]float64{
			"pending_timers": 7, "backlog_timers": 5, "workers": 1, "pinned_workers": 0, "coarse_wakeups": coarse,
		} {
			if g := got["punctual_"+name].GetGauge(); g == nil || g.GetValue() != want {
				t.Errorf("gauge %s is %v, want %v", name, g, want)
			}
		}
		for name, want := range map[string]uint64{
			"fired_total": stats.Fired, "stopped_total": 11, "panics_total": 2, "wakeups_total": stats.Wakeups,
		} {
			if c := got["punctual_"+name].GetCounter(); c == nil || c.GetValue() != float64(want) {
				t.Errorf("counter %s is %v, want %v", name, c, want)
			}
		}
	})
}

func TestLatenessIsInSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const stall = 250 * time.Millisecond
		e := enginetest.New(t, engine.Options{Workers: 1})
		e.AfterFunc(time.Second, func() { time.Sleep(time.Second + stall) })
		for range 1000 {
			e.AfterFunc(2*time.Second, func() {})
		}
		time.Sleep(time.Minute)

		h := scrape(t, e)["punctual_lateness_seconds"].GetHistogram()
		count := h.GetSampleCount()
		if count < 2 || count != e.Stats().Lateness.Count() {
			t.Fatalf("%d samples, and Stats has %d", count, e.Stats().Lateness.Count())
		}
		// All but the first callback waited out the stall.
		late := h.GetSampleSum() / stall.Seconds()
		if late < float64(count-1) || late > float64(count) {
			t.Errorf("the sum of %d samples is %v s, want %v for each but the first", count, h.GetSampleSum(), stall)
		}
		buckets := h.GetBucket()
		for _, b := range buckets {
			n, holdsStall := b.GetCumulativeCount(), b.GetUpperBound() >= stall.Seconds()
			if holdsStall && n != count || !holdsStall && n > 1 {
				t.Errorf("%d of %d samples are within %v s", n, count, b.GetUpperBound())
			}
		}
		if top := buckets[len(buckets)-1].GetUpperBound(); top < stall.Seconds() || top >= time.Duration(math.MaxInt64).Seconds() {
			t.Errorf("the last finite bound is %v s", top)
		}
	})
}

func TestEnginesShareARegistryUnderALabel(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	for name, pending := range map[string]int{"open": 1, "closed": 0} {
		e := enginetest.New(t, engine.Options{})
		prometheus.WrapRegistererWith(prometheus.Labels{"engine": name}, registry).MustRegister(promcollector.New(e))
		if pending > 0 {
			e.AfterFunc(time.Hour, func() {})
		} else if err := e.Close(); err != nil {
			t.Fatal(err)
		}
	}
	const want = `
# HELP punctual_pending_timers Timers that are armed and not yet due.
# TYPE punctual_pending_timers gauge
punctual_pending_timers{engine="closed"} 0
punctual_pending_timers{engine="open"} 1
`
	if err := testutil.GatherAndCompare(registry, strings.NewReader(want), "punctual_pending_timers"); err != nil {
		t.Fatal(err)
	}
}
