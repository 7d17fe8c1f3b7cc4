package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/punctual/punctual/bench/internal/quantity"
	"github.com/punctual/punctual/bench/internal/record"
)

// margin is the ratio below which two figures are called level.
const margin = 1.03

// metricTitles spells out the metrics whose names in a file are terse.
var metricTitles = map[string]string{
	"op": "time per operation", "allocs": "allocations", "cpu": "CPU, of one core",
	"gc-cycles": "collector cycles", "gc-cpu": "CPU of a collector cycle",
	"bytes": "heap per timer", "retained": "heap left per task", "peak-rss": "peak memory",
	"done": "until the last has run", "worst": "worst lateness", "longest-call": "longest call",
	"skipped": "runs skipped", "request-cpu": "CPU per request", "all-timed-out": "until all have timed out",
	"delivered": "ticks delivered", "work": "buffers passed",
	"reply-p50": "p50 without the generator's lag", "reply-p99": "p99 without the generator's lag",
}

// percentileTitles is the same for the metrics that sum up a row's histogram.
var percentileTitles = map[string]string{"p50": "p50", "p90": "p90", "p99": "p99", "p999": "p99.9", "max": "max"}

// delay names what the study's percentiles are of.
func (st *study) delay() string {
	if slices.Contains(st.histograms(), record.Request) {
		return histogramTitle(record.Request)
	}
	return record.Lateness
}

// histogramTitle says what a histogram's values are: all but lateness are named
// after what was timed.
func histogramTitle(name string) string {
	if name == record.Lateness {
		return name
	}
	return name + " latency"
}

func (st *study) title(metric string) string {
	if title, ok := percentileTitles[metric]; ok {
		return st.delay() + " " + title
	}
	return cmp.Or(metricTitles[metric], metric)
}

func amount(v float64, unit string) string {
	switch unit {
	case record.Nanoseconds:
		return quantity.Nanos(v)
	case record.Bytes:
		return quantity.Bytes(v)
	case record.PerSecond:
		return quantity.Rate(v)
	case record.Percent:
		return quantity.Digits(v) + "%"
	case record.Times:
		return quantity.Digits(v) + "×"
	case record.Count:
		return quantity.Digits(v)
	}
	return quantity.Digits(v) + " " + unit
}

// figure shows the median of a metric and, as its spread, half the distance
// from the lowest repetition to the highest.
func (s series) figure(metric string) cell {
	sum, ok := s.row.Summary(s.peer, metric)
	switch {
	case !ok:
		return cell{Text: absent}
	case sum.N == 1 || sum.Value == 0:
		return cell{Text: amount(sum.Value, sum.Unit)}
	}
	return cell{Text: fmt.Sprintf("%s ±%.0f%%", amount(sum.Value, sum.Unit), 50*(sum.Max-sum.Min)/sum.Value)}
}

// versus says how s compares with rival, by the ratio of their medians. A "~"
// marks a difference that is within the spread.
func (s series) versus(rival series, metric string) cell {
	ours, ok := s.row.Summary(s.peer, metric)
	theirs, ok2 := rival.row.Summary(rival.peer, metric)
	if !ok || !ok2 || ours.Better == record.Neither || ours.Unit != theirs.Unit {
		return cell{Text: absent}
	}
	for _, one := range []series{s, rival} {
		if one.row.Overloaded(one.peer) {
			return cell{Text: one.label() + " overloaded"}
		}
	}
	low, high := min(ours.Value, theirs.Value), max(ours.Value, theirs.Value)
	// A count such as allocations per operation is never quite zero.
	if high <= low*margin || ours.Unit == record.Count && high-low < 0.01 {
		return cell{Text: "level"}
	}
	verdict := cell{"worse", bad}
	if (ours.Value < theirs.Value) == (ours.Better == record.Lower) {
		verdict = cell{"better", good}
	}
	if low > 0 && (ours.Unit != record.Count || low >= 0.01) {
		verdict.Text = amount(high/low, record.Times) + " " + verdict.Text
	}
	if ours.Min <= theirs.Max && theirs.Min <= ours.Max {
		verdict.Text = "~" + verdict.Text
	}
	return verdict
}

// extra is a line of a row's table that is no metric.
type extra struct {
	title string
	of    func(series) cell
}

var extras = []extra{
	{"peak memory of the process", func(s series) cell {
		if _, shown := s.row.Summary(s.peer, "peak-rss"); shown {
			return cell{Text: absent}
		}
		var most int64
		for _, sample := range s.row.Samples {
			if sample.Peer == s.peer {
				most = max(most, sample.PeakRSSBytes)
			}
		}
		return cellIf(most > 0, quantity.Bytes(float64(most)))
	}},
	{"generator's lag p99", func(s series) cell {
		h, _ := s.row.Histogram(s.peer, record.GeneratorLag)
		return cellIf(h.Count() > 0, quantity.Nanos(float64(h.Percentile(99))))
	}},
}

// accountLines are shown for a load, and for any row with a faulty timer.
var accountLines = []extra{
	countLine("timers scheduled", false, func(a record.Account) int64 { return a.Scheduled }),
	countLine("fired", false, func(a record.Account) int64 { return a.Fired }),
	countLine("cancelled", false, func(a record.Account) int64 { return a.Canceled }),
	countLine("lost", true, func(a record.Account) int64 { return a.Lost }),
	countLine("doubled", true, func(a record.Account) int64 { return a.Doubled }),
	countLine("early", true, func(a record.Account) int64 { return a.Early }),
}

func countLine(title string, fault bool, pick func(record.Account) int64) extra {
	return extra{title, func(s series) cell {
		n := pick(s.row.Timers(s.peer))
		if fault && n > 0 {
			return cell{quantity.Count(n), bad}
		}
		return cell{Text: quantity.Count(n)}
	}}
}

func cellIf(known bool, text string) cell {
	if !known {
		text = absent
	}
	return cell{Text: text}
}
