package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/punctual/punctual/bench/internal/quantity"
)

// pointsPerNine trades a percentile curve's smoothness for its file's size.
const pointsPerNine = 10

// percentileChart plots each value against 1/(1-p), which gives every further
// nine the same width. A curve ends where its samples do.
func percentileChart(id, name string, all []distribution) chart {
	c := panel{
		title: fmt.Sprintf("%s: %s by percentile", id, name),
		x:     axis{title: "percentile", log: true, ticks: plot.TickerFunc(percentileTicks)},
		y:     axis{title: name, log: true, ticks: logTicks(roundNanos)},
	}
	for _, d := range all {
		line, h, count := curve{series: d.series}, d.HDR(), float64(d.Count())
		for i := 1.0; math.Pow(10, i/pointsPerNine) < count; i++ {
			x := math.Pow(10, i/pointsPerNine)
			line.points = append(line.points, plotter.XY{X: x, Y: float64(max(1, min(d.Max, h.ValueAtPercentile(100-100/x))))})
		}
		line.points = append(line.points, plotter.XY{X: count, Y: float64(max(1, d.Max))})
		c.curves = append(c.curves, line)
	}
	return c.alone()
}

// alone returns a chart of one panel.
func (c *panel) alone() chart { return chart{Title: c.title, panels: []panel{*c}} }

func percentileTicks(_, highest float64) []plot.Tick {
	ticks := []plot.Tick{{Value: 2, Label: "50%"}}
	for x := 10.0; x <= highest; x *= 10 {
		ticks = append(ticks, plot.Tick{Value: x, Label: fmt.Sprintf("%.12g%%", 100-100/x)})
	}
	return ticks
}

// overviewCharts returns the charts that draw on several rows.
func overviewCharts(all []*study) []chart {
	return slices.Concat(rateCharts(all), sweepCharts(all, "cpus", "cores"), sweepCharts(all, "pending", "pending timers"))
}

// sweepCharts plots throughput for each workload whose rows differ in param
// alone. Of several such sets of rows it takes the largest, and then the one
// that comes first.
func sweepCharts(all []*study, param, title string) []chart {
	sets := make(map[string][]*study)
	largest := make(map[string]string) // by workload
	var keys, workloads []string
	for _, st := range all {
		if st.Params[param] <= 0 || !slices.Contains(st.metrics(), "rate") {
			continue
		}
		others := maps.Clone(st.Params)
		delete(others, param)
		delete(others, "window_ms") // a rate does not depend on it
		key := fmt.Sprint(st.Workload, others)
		if !slices.ContainsFunc(sets[key], func(o *study) bool { return o.Params[param] == st.Params[param] }) {
			sets[key] = append(sets[key], st)
		}
		keys, workloads = append(keys, key), append(workloads, st.Workload)
	}
	for i, key := range keys {
		if len(sets[key]) > max(1, len(sets[largest[workloads[i]]])) {
			largest[workloads[i]] = key
		}
	}
	var charts []chart
	for _, workload := range distinct(workloads) {
		if key, ok := largest[workload]; ok {
			charts = append(charts, sweepChart(sets[key], param, title))
		}
	}
	return charts
}

func sweepChart(set []*study, param, title string) chart {
	slices.SortFunc(set, func(a, b *study) int { return cmp.Compare(a.Params[param], b.Params[param]) })
	c := panel{
		title: fmt.Sprintf("%s: throughput by %s", set[0].Workload, title),
		y:     axis{title: "million operations per second", ticks: plot.DefaultTicks{}},
		dots:  true,
	}
	var ticks plot.ConstantTicks
	for _, st := range set {
		x := float64(st.Params[param])
		ticks = append(ticks, plot.Tick{Value: x, Label: quantity.Count(st.Params[param])})
		for _, s := range st.series {
			if rate, ok := s.row.Summary(s.peer, "rate"); ok {
				c.add(s, x, rate.Value/1e6)
			}
		}
	}
	c.x = axis{title: title, log: true, ticks: ticks}
	return c.alone()
}
