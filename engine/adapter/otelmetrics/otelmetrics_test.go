package otelmetrics_test

import (
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/adapter/internal/enginetest"
	"github.com/punctual/punctual/engine/adapter/otelmetrics"
)

func collect(t *testing.T, reader sdk.Reader) map[string]metricdata.Aggregation {
	t.Helper()
	var collected metricdata.ResourceMetrics
	if err := reader.Collect(t.Context(), &collected); err != nil {
		t.Fatal(err)
	}
	byName := map[string]metricdata.Aggregation{}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			byName[m.Name] = m.Data
		}
	}
	return byName
}

func TestAttributesTellEnginesApartUntilUnregistered(t *testing.T) {
	reader := sdk.NewManualReader()
	otel.SetMeterProvider(sdk.NewMeterProvider(sdk.WithReader(reader)))
	for pending := range 3 {
		e := enginetest.New(t, engine.Options{})
		for range pending {
			e.AfterFunc(time.Hour, func() {})
		}
		registration, err := otelmetrics.Observe(nil, e, attribute.Int("engine", pending))
		if err == nil && pending == 0 {
			err = registration.Unregister()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	points := collect(t, reader)["punctual.pending_timers"].(metricdata.Gauge[float64]).DataPoints
	if len(points) != 2 {
		t.Fatalf("got %d points, want 2", len(points))
	}
	for _, p := range points {
		if which, _ := p.Attributes.Value("engine"); p.Value == 0 || p.Value != float64(which.AsInt64()) {
			t.Errorf("engine %d has %v timers", which.AsInt64(), p.Value)
		}
	}
}

func TestCountersFollowADeltaReader(t *testing.T) {
	reader := sdk.NewManualReader(sdk.WithTemporalitySelector(func(sdk.InstrumentKind) metricdata.Temporality {
		return metricdata.DeltaTemporality
	}))
	e := enginetest.New(t, engine.Options{})
	if _, err := otelmetrics.Observe(sdk.NewMeterProvider(sdk.WithReader(reader)), e); err != nil {
		t.Fatal(err)
	}
	for _, stops := range []int{5, 2} {
		for range stops {
			e.AfterFunc(time.Hour, func() {}).Stop()
		}
		sum := collect(t, reader)["punctual.stopped"].(metricdata.Sum[float64])
		if !sum.IsMonotonic || sum.DataPoints[0].Value != float64(stops) {
			t.Errorf("got %+v, want a monotonic sum of %d", sum, stops)
		}
	}
}

func TestEachLatenessIsInOneBucket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := enginetest.New(t, engine.Options{Workers: 1})
		reader := sdk.NewManualReader(sdk.WithProducer(otelmetrics.NewProducer(e, attribute.String("engine", "a"))))
		sdk.NewMeterProvider(sdk.WithReader(reader))
		// The three start on time, 3 s late, and later than the last bound.
		e.AfterFunc(time.Second, func() { time.Sleep(4 * time.Second) })
		e.AfterFunc(2*time.Second, func() { time.Sleep(time.Minute) })
		e.AfterFunc(6*time.Second, func() {})
		time.Sleep(time.Hour)

		p := collect(t, reader)["punctual.lateness"].(metricdata.Histogram[float64]).DataPoints[0]
		if p.Count != 3 || p.Sum < 62 || p.Sum > 62.1 || !p.Attributes.HasValue("engine") || p.Time.Sub(p.StartTime) != time.Hour {
			t.Fatalf("got %+v, want 3 values of 62 s in all, over an hour", p)
		}
		if len(p.BucketCounts) != len(p.Bounds)+1 {
			t.Fatalf("%d counts for %d bounds", len(p.BucketCounts), len(p.Bounds))
		}
		var total uint64
		for i, n := range p.BucketCounts {
			total += n
			last := i == len(p.Bounds)
			if (last || i > 0 && p.Bounds[i-1] < 3 && 3 <= p.Bounds[i]) && n != 1 {
				t.Errorf("bucket %d has %d values, want 1", i, n)
			}
		}
		if total != p.Count {
			t.Errorf("the buckets hold %d values, want %d", total, p.Count)
		}
	})
}
