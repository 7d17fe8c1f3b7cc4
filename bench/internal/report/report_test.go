package report

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/punctual/punctual/bench/internal/record"
)

// fixture returns a real run, of churn in three rows and of lateness in the last.
func fixture(t *testing.T) Run {
	t.Helper()
	f, err := record.Read("../record/testdata/format1.json")
	if err != nil {
		t.Fatal(err)
	}
	return Run{File: f, Path: "run.json"}
}

func render(t *testing.T, format string, runs ...Run) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, format, runs...); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var layout = regexp.MustCompile(`(<[a-z/][^>]*>|[ |*])+`)

// shows looks for each text in a report of any format, whatever its layout.
func shows(t *testing.T, report string, texts ...string) {
	t.Helper()
	plain := layout.ReplaceAllString(report, " ")
	for _, text := range texts {
		if !strings.Contains(plain, text) {
			t.Errorf("no %q in\n%.6000s", text, plain)
		}
	}
}

func TestEveryDocumentGivesTheFigures(t *testing.T) {
	for _, format := range []string{Text, Markdown, HTML} {
		t.Run(format, func(t *testing.T) {
			shows(t, render(t, format, fixture(t)),
				"AMD EPYC, 2 cores", "go1.26.8, commit 002531eb0196", "seed 1",
				"churn time per operation 255 ns ±3% 4.70× better",
				"CPU, of one core 6.24% ±8% 1.49× worse",
				"~1.38× better", "1.38× ≥ 3.00× MISSED", "5 met, 1 missed",
				"8,000 fired, 64,877,984 cancelled, 0 lost, 0 doubled, 0 early")
		})
	}
}

func TestTextDrawsHistograms(t *testing.T) {
	shows(t, render(t, Text, fixture(t)), "< 10 ms <0.1% ▏", "██████████", "max 3.92 ms 5.62 ms")
}

func TestFaultsAndWarningsAreShown(t *testing.T) {
	run := fixture(t)
	s := &run.Rows[0].Samples[1]
	s.Timers.Lost, s.Warnings, run.Interrupted = 7, []string{"it was busy"}, true
	for _, format := range []string{Text, Markdown, HTML} {
		shows(t, render(t, format, run), "time FAILED in churn: 7 lost", "time: it was busy", "the run was interrupted")
	}
}

func TestRunsStandSideBySide(t *testing.T) {
	before, after := fixture(t), fixture(t)
	after.Path, after.Rows = "after", after.Rows[:2]
	for _, s := range after.Rows[0].Samples {
		if s.Peer == "punctual" {
			s.Metrics[0].Value *= 2
		}
	}
	for _, format := range []string{Text, Markdown, HTML} {
		shows(t, render(t, format, before, after), "2 runs compared", "B: after (format 1)", "A B B vs A",
			"churn punctual time per operation 255 ns ±3% 510 ns ±3% 2.00× worse",
			"363 ns ±10% 363 ns ±10% level",
			"124 ns ±2% - -") // a row that B lacks
	}
	shows(t, render(t, Benchstat, before, after), "run: A", "run: B")
	shows(t, render(t, HGRM, before, before), "A time, lateness", "B time, lateness")
}

func TestRequestLatencyIsNotCalledLateness(t *testing.T) {
	run := fixture(t)
	run.Rows, run.Marks = run.Rows[3:], nil
	run.Rows[0].ID, run.Rows[0].About = "server", ""
	for i, s := range run.Rows[0].Samples {
		run.Rows[0].Samples[i].Histograms = map[string]record.Histogram{record.Request: s.Histograms[record.Lateness]}
	}
	run.Command = nil
	page := render(t, HTML, run)
	shows(t, page, "request latency p50 58.8 µs")
	if strings.Contains(page, "lateness") {
		t.Error("the page speaks of lateness")
	}
}

func TestHGRMIsInMicroseconds(t *testing.T) {
	run := fixture(t)
	shows(t, render(t, HGRM, run), "# lateness/rate=1000, time, lateness in microseconds", "5636.095 1.000000 4000")
	run.Rows = run.Rows[:1]
	if err := Write(new(strings.Builder), HGRM, run); err == nil {
		t.Error("a run with no histogram gave an hgrm")
	}
}

func TestBenchstatReadsEverySample(t *testing.T) {
	var names []string
	var firstOp float64
	for in := benchfmt.NewReader(strings.NewReader(render(t, Benchstat, fixture(t))), ""); in.Scan(); {
		switch r := in.Result().(type) {
		case *benchfmt.SyntaxError:
			t.Error(r)
		case *benchfmt.Result:
			if names = append(names, r.Name.String()); len(names) == 1 {
				firstOp, _ = r.Value("sec/op")
			}
		}
	}
	if len(names) != 16 || names[0] != "Timers/churn/peer=punctual" || firstOp < 262e-9 || firstOp > 263e-9 {
		t.Errorf("read %q, the first at %v s", names, firstOp)
	}
}

func TestPageHoldsItsPlots(t *testing.T) {
	page := render(t, HTML, fixture(t))
	if n := strings.Count(page, `src="data:image/svg`); n != 3 || strings.Count(page, "src=") != n || strings.Contains(page, "<script") {
		t.Errorf("the page holds %d plots, want 3, and must need nothing else", n)
	}
}

func TestSavedMarkdownLinksItsPlots(t *testing.T) {
	dir := t.TempDir()
	if err := Save(filepath.Join(dir, "my run.md"), Markdown, fixture(t)); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(dir, "my run.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{
		"churn-throughput-by-cores", "churn-throughput-by-pending-timers",
		"lateness-rate-1000-lateness-by-percentile",
	} {
		shows(t, string(text), "](my%20run-plots/"+name+".svg)")
		data, err := os.ReadFile(filepath.Join(dir, "my run-plots", name+".svg"))
		if err != nil {
			t.Fatal(err)
		}
		var svg struct {
			Texts []string `xml:"g>text"`
		}
		if err := xml.Unmarshal(data, &svg); err != nil || !slices.Contains(svg.Texts, "punctual") || !slices.Contains(svg.Texts, "time") {
			t.Errorf("%s has the texts %q: %v", name, svg.Texts, err)
		}
	}
}

func TestALogAxisHoldsItsDataAndTwoLabels(t *testing.T) {
	a := axis{log: true, ticks: logTicks(roundNanos)}
	for v := 1.0; v < largestPlotted; v *= 1.37 {
		dst := plot.Axis{Min: v, Max: v}
		a.apply(&dst)
		labels := slices.DeleteFunc(a.ticks.Ticks(dst.Min, dst.Max), plot.Tick.IsMinor)
		if len(labels) < 2 || dst.Min >= v || dst.Max <= v {
			t.Fatalf("%v lies on an axis from %v to %v, with the labels %v", v, dst.Min, dst.Max, labels)
		}
	}
}

func TestStolenTimeIsShownAndWarnedOf(t *testing.T) {
	run := fixture(t)
	if text := render(t, Text, run); strings.Contains(text, "Stolen") {
		t.Error("a file without a stolen share shows one")
	}
	for share, warns := range map[float64]bool{2: false, 2.25: true} {
		run.StolenPercent = &share
		text := render(t, Text, run)
		shows(t, text, fmt.Sprintf("Stolen: %.2f%%", share))
		if strings.Contains(text, "warning: the host stole") != warns {
			t.Errorf("at %v%%, the warning is there: %v", share, !warns)
		}
	}
}

func TestAnOverloadedPeerGetsNoRatio(t *testing.T) {
	run := fixture(t)
	run.Rows = run.Rows[3:]
	for i, s := range run.Rows[0].Samples {
		run.Rows[0].Samples[i].Overloaded = s.Peer == "time" && s.Repetition == 1
	}
	run.Marks = []record.Mark{
		{Title: "theirs", Unit: record.Times, Measured: 777, Must: new(2.0), Overloaded: "time"},
		{Title: "ours", Unit: record.Times, Measured: 777, Must: new(2.0), Overloaded: "punctual"},
	}
	text := render(t, Text, run)
	shows(t, text, "6.24% ±8% time overloaded", "theirs time overloaded ≥ 2.00× -", "ours punctual overloaded ≥ 2.00× MISSED", "0 met, 1 missed, 1 with no ratio")
	if strings.Contains(text, "× better") || strings.Contains(text, "777") {
		t.Errorf("a ratio is left in\n%s", text)
	}
}

func TestTheSweepIsOnePlot(t *testing.T) {
	run := fixture(t)
	row := run.Rows[3]
	run.Rows = nil
	for _, rate := range []int64{100_000, 100, 3000} {
		row.ID, row.Workload, row.Params = fmt.Sprint("sweep/rate=", rate), "sweep", map[string]int64{"rate": rate}
		run.Rows = append(run.Rows, row)
	}
	charts := overviewCharts(studies([]Run{run}))
	if len(charts) != 1 || len(charts[0].panels) != 3 {
		t.Fatalf("got %d charts", len(charts))
	}
	for i, metric := range []string{"p50", "p99", "cpu"} {
		for _, c := range charts[0].panels[i].curves {
			want, _ := row.Summary(c.peer, metric)
			if !slices.Equal(c.points, plotter.XYs{{X: 100, Y: want.Value}, {X: 3000, Y: want.Value}, {X: 100_000, Y: want.Value}}) {
				t.Errorf("%s of %s is plotted at %v", metric, c.peer, c.points)
			}
		}
	}
	svg, err := charts[0].svg()
	if text := string(svg); err != nil || strings.Count(text, ">time<") != 1 || !strings.Contains(text, ">10k<") {
		t.Errorf("the plot needs one legend, and short rates: %v", err)
	}
}
