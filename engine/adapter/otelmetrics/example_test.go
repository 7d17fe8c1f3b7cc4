package otelmetrics_test

import (
	"context"
	"fmt"
	"log"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/adapter/otelmetrics"
)

func ExampleObserve() {
	reader := sdk.NewManualReader(sdk.WithProducer(otelmetrics.NewProducer(nil)))
	if _, err := otelmetrics.Observe(sdk.NewMeterProvider(sdk.WithReader(reader)), nil); err != nil {
		log.Fatal(err)
	}

	defer engine.AfterFunc(time.Hour, func() {}).Stop()

	var collected metricdata.ResourceMetrics
	if err := reader.Collect(context.Background(), &collected); err != nil {
		log.Fatal(err)
	}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		if m.Name == "punctual.pending_timers" {
			fmt.Println(m.Name, m.Data.(metricdata.Gauge[float64]).DataPoints[0].Value)
		}
	}
	// Output: punctual.pending_timers 1
}
