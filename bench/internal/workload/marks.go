package workload

import (
	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

// form is how a mark's figure comes from punctual's median and another.
type form int

const (
	timesLower  form = iota // the other's over punctual's, at least the bound
	timesHigher             // punctual's over the other's, at most the bound
	share                   // punctual's over the other's, at least the bound
	ceiling                 // punctual's own, at most the bound
	floor                   // punctual's own, at least the bound
)

// none stands for a bound that is not set.
const none = -1

// mark is what the project asks of punctual, with default options, in one row.
type mark struct {
	title, row, metric string
	form               form
	versus, versusRow  string // versusRow defaults to row
	must, goal         float64
}

func faster(row, versus string, must, goal float64) mark {
	return mark{title: row + ": times the rate of " + versus, row: row, metric: "op", versus: versus, must: must, goal: goal}
}

func lower(row, metric string, must, goal float64) mark {
	return mark{title: row + ": " + metric + ", times lower than time", row: row, metric: metric, versus: peer.Time, must: must, goal: goal}
}

func cpu(row string, must, goal float64) mark {
	return mark{title: row + ": CPU, as a multiple of time's", row: row, metric: "cpu", form: timesHigher, versus: peer.Time, must: must, goal: goal}
}

func atMost(row, metric, what string, must, goal float64) mark {
	return mark{title: row + ": " + what, row: row, metric: metric, form: ceiling, must: must, goal: goal}
}

// scales compares the row with 10M pending to the one with 1M.
func scales(row, metric, what string, must float64) mark {
	return mark{title: row + ": " + what + " at 10M pending, as a multiple of that at 1M", row: row + "/pending=10000000",
		metric: metric, form: timesHigher, versus: peer.Punctual, versusRow: row, must: must, goal: none}
}

var marks = []mark{
	faster("churn", peer.Time, 4, 8),
	faster("churn", peer.Baseline, 3, none),
	atMost("churn", "allocs", "allocations for each operation", 1, none),
	faster("churn/pending=1000", peer.Time, 1, none),
	faster("churn-fixed", peer.Time, 3.2, 6),
	faster("churn-single", peer.Time, 1, none),
	scales("churn", "op", "cost", 1.5),
	faster("skew", peer.Time, 1, none),
	faster("reuse", peer.Time, 1.1, 2),
	atMost("reuse", "allocs", "allocations for each operation", 0, none),
	faster("keep-alive", peer.Time, 1.15, 3),
	faster("keep-alive-at", peer.Time, 4, 8),
	faster("keep-alive-cold", peer.Time, 1, 2),
	faster("deadline", peer.Time, 0.8, 1),
	faster("deadline-parent", peer.Time, 0.8, 1),
	faster("deadline-derived", peer.Time, 0.8, 1),
	lower("deadline-lateness", "p50", 4, 10),
	lower("deadline-lateness/alone", "p50", none, none),
	faster("channel", peer.Time, none, 1),
	faster("channel-select", peer.Time, none, 1),
	atMost("memory", "bytes", "heap for each pending timer", 41, 34),
	scales("memory", "bytes", "heap for each timer", 1.1), // flat, within a tenth
	lower("burst", "done", 20, 50),
	lower("lateness/rate=1000", "p50", 5, 20),
	lower("lateness/rate=1000", "p99", 3, 10),
	cpu("lateness/rate=1000", 1.7, 1),
	lower("lateness/rate=100000", "p50", 2.5, 10),
	lower("lateness/rate=100000", "p99", 2, 5),
	cpu("lateness/rate=100000", 1.4, 1),
	lower("lateness/rate=500000", "p50", 2, 5),
	lower("lateness/rate=500000", "p99", 2, 5),
	cpu("lateness/rate=500000", 1, 0.5),
	cpu("served", 1, 0.85),
	lower("served", "p50", 4, 10),
	lower("handler", "p90", 4, 20),
	lower("handler", "p99", 2, 10),
	cpu("gateway", 1, 0.8),
	cpu("gateway-pongs", none, none),
	{title: "pacer: ticks delivered", row: "pacer", metric: "delivered", form: floor, must: 97, goal: 99.9},
	cpu("pacer", none, none),
	lower("cascade", "worst", 1, none),
	lower("cascade", "longest-call", 1, none),
	atMost("cascade", "worst", "worst lateness of the probe", none, 200_000),
	atMost("cascade", "longest-call", "longest call", none, 200_000),
	lower("busy", "p50", 1, 5),
	lower("busy", "p99", 1, 5),
	lower("busy-switching", "p50", 0.8, 1),
	lower("busy-switching", "p99", 0.25, 1),
	{title: "busy-switching: work done, as a multiple of that beside time", row: "busy-switching", metric: "work", form: share, versus: peer.Time, must: 0.98, goal: none},
	faster("keyed", peer.Time, 2, none),
	faster("keyed", "go-zero", 5, none),
	lower("keyed-growth", "longest-call", 1, 10),
	faster("delayqueue", "client-go", 1, none),
	faster("executor", peer.Baseline, 1, 2),
	atMost("executor", "retained", "heap left for each cancelled task", 4, none), // a few MB in all
	atMost("plans", "drift", "drift from the first run to the last", 1e6, none),  // the coarsest wake-up
	lower("plans", "p99", none, none),
	cpu("plans", 1.1, 0.7),
}

// sweepMarks are the marks of a row of the sweep, whatever its rate.
func sweepMarks(row record.Row) []mark {
	median := lower(row.ID, "p50", 2.5, 10)
	switch row.Params["rate"] {
	case 1000:
		median.must, median.goal = 10, 20
	case 100_000:
		median.must = 5
	}
	return []mark{cpu(row.ID, 1.1, 0.7), median, lower(row.ID, "p99", 2, 5)}
}

// marksOf returns the marks of f's rows, in the order of those rows.
func marksOf(f *record.File) (all []mark) {
	for _, row := range f.Rows {
		if row.ID == sweepID(int(row.Params["rate"])) {
			all = append(all, sweepMarks(row)...)
		}
		for _, m := range marks {
			if m.row == row.ID {
				all = append(all, m)
			}
		}
	}
	return all
}

// Marks evaluates every mark for which f has the figures.
func Marks(f *record.File) []record.Mark {
	var out []record.Mark
	for _, m := range marksOf(f) {
		if measured, ok := m.evaluate(f); ok {
			out = append(out, measured)
		}
	}
	return out
}

func (m mark) evaluate(f *record.File) (record.Mark, bool) {
	row, _ := f.Row(m.row)
	ours, ok := row.Summary(peer.Punctual, m.metric)
	out := record.Mark{
		Title: m.title, Row: m.row, Metric: m.metric, Unit: ours.Unit, Measured: ours.Value,
		AtMost: m.form == timesHigher || m.form == ceiling, Must: bound(m.must), Goal: bound(m.goal),
	}
	if row.Overloaded(peer.Punctual) {
		out.Overloaded = peer.Punctual
	}
	if !ok || m.form == ceiling || m.form == floor {
		return out, ok
	}
	if m.versusRow != "" {
		row, _ = f.Row(m.versusRow)
	}
	theirs, ok := row.Summary(m.versus, m.metric)
	if out.Overloaded == "" && row.Overloaded(m.versus) {
		out.Overloaded = m.versus
	}
	over, under := theirs.Value, ours.Value
	if m.form != timesLower {
		over, under = under, over
	}
	out.Unit, out.Measured = record.Times, over/under
	return out, ok && under > 0
}

func bound(v float64) *float64 {
	if v == none {
		return nil
	}
	return &v
}
