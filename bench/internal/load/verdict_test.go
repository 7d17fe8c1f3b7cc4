package load

import (
	"strings"
	"testing"
	"time"

	"github.com/punctual/punctual/bench/internal/meter"
	"github.com/punctual/punctual/bench/internal/record"
)

// figures makes a sample with a lateness in µs, or none if p50 is 0, and CPU
// time in ms.
func figures(name string, p50, p99, cpu time.Duration) record.Sample {
	late := meter.NewRecorder()
	for i := 0; i < 100 && p50 > 0; i++ {
		late.Record(map[bool]time.Duration{true: p50, false: p99}[i < 90] * time.Microsecond)
	}
	return (&run{lag: late}).sample(name, result{lateness: late.Histogram(), cpu: cpuUse{used: cpu * ms}, achieved: 1000})
}

func TestVerdict(t *testing.T) {
	std := figures("time", 500, 1000, 100)
	lossy, slow := figures("punctual", 50, 100, 50), figures("punctual", 50, 100, 50)
	swamped := figures("punctual", 50, 100, 50)
	lossy.Timers.Lost, swamped.Overloaded = 1, true
	slow.Metrics[len(slow.Metrics)-1].Value = 500
	for _, c := range []struct {
		samples    []record.Sample
		start, end string
	}{
		{[]record.Sample{figures("punctual", 50, 100, 300), std}, "punctual wins on lateness (p50 50.", "for 3.00 times the CPU of time (300 ms against 100 ms)."},
		{[]record.Sample{std, figures("punctual", 50, 1000, 105)}, "punctual wins on lateness", "for about the same CPU as time (105 ms against 100 ms)."},
		{[]record.Sample{figures("punctual", 900, 2000, 200), std}, "time wins on lateness", "for 0.50 times the CPU of punctual (100 ms against 200 ms)."},
		{[]record.Sample{figures("punctual", 490, 5000, 100), std}, "time wins on lateness", "(100 ms against 100 ms)."},
		{[]record.Sample{figures("punctual", 50, 5000, 50), std}, "punctual wins on median lateness and time on p99", "punctual wins on CPU, with 0.50 times that of time (50.0 ms against 100 ms)."},
		{[]record.Sample{figures("punctual", 490, 1020, 200), std}, "punctual and time are level on lateness", "time wins on CPU, with 0.50 times that of punctual (100 ms against 200 ms)."},
		{[]record.Sample{figures("punctual", 490, 1020, 95), std}, "punctual and time are level on lateness", "level on CPU (95.0 ms against 100 ms)."},
		{[]record.Sample{figures("punctual", 0, 0, 200), figures("time", 0, 0, 100)}, "Too few timers fired", "time wins on CPU, with 0.50 times that of punctual (100 ms against 200 ms)."},
		{[]record.Sample{std, figures("punctual", 50, 100, 100), figures("spin", 5, 50, 400)}, "spin wins on lateness", "the CPU of time (400 ms against 100 ms)."},
		{[]record.Sample{figures("punctual", 0, 0, 1), figures("time", 0, 0, 2)}, "Too few timers fired", "level on CPU (1.00 ms against 2.00 ms)."},
		{[]record.Sample{slow, std}, "time wins on throughput (1,000/s against 500/s)", "(100 ms against 50.0 ms)."},
		{[]record.Sample{swamped, std}, "time wins, for 100 ms of CPU", "punctual did not."},
		{[]record.Sample{swamped, swamped}, "There is no winner: no peer kept up", "."},
		{[]record.Sample{lossy, std}, "There is no winner: punctual lost", "early."},
		{[]record.Sample{std}, "There is no winner: only time", "100 ms of CPU."},
		{nil, "There is no winner", "result."},
	} {
		f := &record.File{Rows: []record.Row{{Samples: c.samples}}}
		if got := Verdict(f); !strings.HasPrefix(got, c.start) || !strings.HasSuffix(got, c.end) {
			t.Errorf("got %q, want %q ... %q", got, c.start, c.end)
		}
		if f.Interrupted = true; !strings.HasPrefix(Verdict(f), "There is no winner") {
			t.Errorf("an interrupted run got %q", Verdict(f))
		}
	}
}
