package report

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
)

// leastPlotted stands in for 0 on a logarithmic axis.
const leastPlotted = 0.01

// rateCharts plots lateness and CPU against the rate of the sweep's rows. It
// returns a chart for each number of cores that has two rates or more.
func rateCharts(all []*study) (charts []chart) {
	rows := slices.DeleteFunc(slices.Clone(all), func(st *study) bool { return st.Workload != "sweep" || st.Params["rate"] <= 0 })
	slices.SortStableFunc(rows, func(a, b *study) int { return cmp.Compare(a.Params["rate"], b.Params["rate"]) })
	var cores []int64
	for _, st := range rows {
		cores = append(cores, st.Params["cpus"])
	}
	cores = distinct(cores)
	for _, n := range cores {
		set := slices.DeleteFunc(slices.Clone(rows), func(st *study) bool { return st.Params["cpus"] != n })
		c, ok := rateChart(set)
		if len(cores) > 1 {
			c.Title += ", GOMAXPROCS " + strconv.FormatInt(n, 10)
		}
		if ok {
			charts = append(charts, c)
		}
	}
	return charts
}

// rateChart reports whether every panel has a line to draw.
func rateChart(set []*study) (chart, bool) {
	median, tail := ratePanel(set, "p50", "Lateness, median", roundNanos), ratePanel(set, "p99", "Lateness, p99", roundNanos)
	var latenesses []float64
	for _, one := range slices.Concat(median.curves, tail.curves) {
		for _, point := range one.points {
			latenesses = append(latenesses, point.Y)
		}
	}
	median.y.shown, tail.y.shown = latenesses, latenesses
	cpu := ratePanel(set, "cpu", "CPU, of one core", func(v float64) string { return strconv.FormatFloat(v, 'g', 6, 64) + "%" })
	c := chart{Title: "Lateness and CPU by rate", hint: "lower is better", panels: []panel{median, tail, cpu}}
	return c, len(set) > 1 && !slices.ContainsFunc(c.panels, func(p panel) bool { return len(p.curves) == 0 })
}

func ratePanel(set []*study, metric, title string, label func(float64) string) panel {
	p := panel{
		title: title, dots: true,
		x: axis{title: "timers a second", log: true, ticks: logTicks(shortCount)},
		y: axis{log: true, ticks: logTicks(label)},
	}
	for _, st := range set {
		for _, s := range st.series {
			if sum, ok := s.row.Summary(s.peer, metric); ok {
				p.add(s, float64(st.Params["rate"]), max(sum.Value, leastPlotted))
			}
		}
	}
	return p
}

// shortCount prints a round number in a few characters: 100, 10k, 1M.
func shortCount(v float64) string {
	value, prefix := humanize.ComputeSI(v)
	return humanize.FtoaWithDigits(value, 2) + prefix
}
