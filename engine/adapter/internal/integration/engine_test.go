package integration

import (
	"testing"
	"testing/synctest"
	"time"

	otelprom "go.opentelemetry.io/otel/exporters/prometheus"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/adapter/internal/enginetest"
	"github.com/punctual/punctual/engine/adapter/otelmetrics"
	"github.com/punctual/punctual/engine/adapter/promcollector"
)

func exportEngine(e *engine.Engine) both {
	b := newBoth(otelprom.WithProducer(otelmetrics.NewProducer(e)))
	b.direct.MustRegister(promcollector.New(e))
	must(otelmetrics.Observe(b.provider, e))
	return b
}

// A time.Duration holds 292 years.
func TestLatenessSumRisesPast292Years(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const stall = 50 * 365 * 24 * time.Hour
		e := enginetest.New(t, engine.Options{Workers: 1})
		b := exportEngine(e)
		for round := 1.0; round <= 3; round++ {
			e.AfterFunc(time.Second, func() { time.Sleep(time.Second + stall) })
			for range 10 {
				e.AfterFunc(2*time.Second, func() {})
			}
			time.Sleep(stall + time.Hour)
			sum := b.scrape(t)["punctual_lateness_seconds"].GetMetric()[0].GetHistogram().GetSampleSum()
			if want := round * 10 * stall.Seconds(); sum < want*0.999 || sum > want*1.001 {
				t.Fatalf("the sum is %v s, want %v", sum, want)
			}
		}
	})
}
