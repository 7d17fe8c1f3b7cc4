package spelling

import (
	"strings"
	"testing"
	"time"
)

func accepts[T comparable](t *testing.T, parse func(string) (T, error), want T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q = %v, %v; want %v", text, got, err, want)
		}
	}
}

func refuses[T any](t *testing.T, parse func(string) (T, error), hint string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("%q = %v, %v; want an error with %q", text, got, err, hint)
		}
	}
}

func TestRate(t *testing.T) {
	accepts(t, ParseRate, 100_000, "100000", "100k", "100K", "1e5", "1E5", "1e+05", "100_000", "100,000",
		"100 000", "100\u202f000", "100'000", "100k/s", " 100 k / sec ", "0.1M", "6M/min", "100/ms", "10k/100ms", "１００ｋ")
	accepts(t, ParseRate, 0.5, "0.5", ".5", "30/min", "0.500")
	refuses(t, ParseRate, "write 100000", "100.000")
	refuses(t, ParseRate, "not a number", "", "fast", "1,5k", "1,00", "0,500", "k", "NaN", "inf", "0x10", "1e3k")
	refuses(t, ParseRate, "negative", "-5")
	refuses(t, ParseRate, "too large", "1e999")
	refuses(t, ParseRate, "slash", "5/", "5/fortnight", "5/0s")
}

func TestCount(t *testing.T) {
	accepts(t, ParseCount, 1_100_000, "1.1M", "1.1m", "1,100,000", "1100k", "1.1e6")
	accepts(t, ParseCount, 10, "10", "010", "10.0")
	refuses(t, ParseCount, "fraction", "1.5")
	refuses(t, ParseCount, "write 1000000", "1.000.000")
	refuses(t, ParseCount, "too large", "1e12")
}

func TestPercent(t *testing.T) {
	accepts(t, ParsePercent, 90, "90", "90%", "90 %", "90.0")
	accepts(t, ParsePercent, 1, "1", "1%", "1.0%")
	accepts(t, ParsePercent, 0.9, "0.9%")
	refuses(t, ParsePercent, "write 90% or 0.9%", "0.9")
	refuses(t, ParsePercent, "write 100% or 1%", "1.0")
	refuses(t, ParsePercent, "0 to 100", "150", "-1", "NaN", "most", "")
}

func TestDuration(t *testing.T) {
	accepts(t, ParseDuration, 90*time.Second, "90s", "90 S", "1m30s", "1.5min", "1 minute 30 seconds", "90 secs")
	accepts(t, ParseDuration, 250*time.Microsecond, "250us", "250 µs", "250μs", "0.25ms", "250usec")
	accepts(t, ParseDuration, 36*time.Hour, "1.5d", "1d12h", "1 day 12 hours", "1.5 Days", "36 hrs")
	accepts(t, ParseDuration, 14*24*time.Hour, "2w", "2 weeks", "1w7d")
	accepts(t, ParseDuration, 0, "0", "0s")
	refuses(t, ParseDuration, "write 10s, 10ms", "10")
	refuses(t, ParseDuration, "negative", "-1s", "-1d")
	refuses(t, ParseDuration, "such as", "", "soon", "1,5s", "1 5s", "9999999h", "9999999d", "d", "1.2.3d", "1 month")
}

func TestRange(t *testing.T) {
	parse := func(s string) ([2]time.Duration, error) {
		lo, hi, err := ParseRange(s)
		return [2]time.Duration{lo, hi}, err
	}
	accepts(t, parse, [2]time.Duration{time.Millisecond, time.Second}, "1ms..1s", "1 ms .. 1 s", "1ms-1s", "1ms to 1s", "1ms…1s")
	accepts(t, parse, [2]time.Duration{time.Second, time.Second}, "1s")
	refuses(t, parse, "no unit", "1..5s", "1s..5")
	refuses(t, parse, "write 1s..5s", "5s..1s")
	refuses(t, parse, "negative", "-1s")
}
