package otelmetrics

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/adapter/internal/figures"
)

// NewProducer returns a producer of the lateness histogram of e, or of
// [engine.Default] if e is nil. Give it to a reader with [sdk.WithProducer].
// The attributes tell several engines apart. A collection costs one call of
// [engine.Engine.Stats].
//
// The histogram is cumulative, whichever temporality the reader prefers, and
// views do not apply to it.
func NewProducer(e *engine.Engine, attrs ...attribute.KeyValue) sdk.Producer {
	// NewSet sorts its argument, which is the caller's.
	return producer{figures.Engine(e), attribute.NewSet(slices.Clone(attrs)...), time.Now()}
}

type producer struct {
	source figures.Source
	attrs  attribute.Set
	start  time.Time
}

func (p producer) Produce(ctx context.Context) ([]metricdata.ScopeMetrics, error) {
	h := *p.source.Read(ctx).Lateness
	point := metricdata.HistogramDataPoint[float64]{
		Attributes: p.attrs, StartTime: p.start, Time: time.Now(),
		Count: h.Count(), Sum: h.SumSeconds(),
	}
	// The engine's counts include those of all lower buckets, and OpenTelemetry's do not.
	var below uint64
	for bound, count := range figures.FiniteBuckets(h) {
		point.Bounds = append(point.Bounds, bound)
		point.BucketCounts = append(point.BucketCounts, count-below)
		below = count
	}
	point.BucketCounts = append(point.BucketCounts, point.Count-below)

	return []metricdata.ScopeMetrics{{
		Scope: instrumentation.Scope{Name: scope},
		Metrics: []metricdata.Metrics{{
			Name: figures.Lateness.Name, Description: figures.Lateness.Help, Unit: figures.Lateness.Unit,
			Data: metricdata.Histogram[float64]{
				Temporality: metricdata.CumulativeTemporality,
				DataPoints:  []metricdata.HistogramDataPoint[float64]{point},
			},
		}},
	}}, nil
}
