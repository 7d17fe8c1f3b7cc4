package doctor

import (
	"bytes"
	"cmp"
	"fmt"
	"text/tabwriter"

	"github.com/punctual/punctual/bench/internal/quantity"
	"github.com/punctual/punctual/bench/internal/report"
)

// String returns the findings and the advice as a page of text.
func (f Findings) String() string {
	var out bytes.Buffer
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	quota := "none found"
	if f.Quota > 0 {
		quota = quantity.Digits(f.Quota) + " cores"
	}
	works := map[bool]string{true: "works", false: "not available"}
	fmt.Fprintf(w, "Machine\t%s\n", report.DescribeMachine(f.Machine))
	fmt.Fprintf(w, "CPU quota\t%s\n", quota)
	fmt.Fprintf(w, "Clock source\t%s, %v a read\n", cmp.Or(f.ClockSource, "unknown"), f.ClockRead)
	fmt.Fprintf(w, "timerfd\t%s\n", works[f.Timerfd])
	fmt.Fprintf(w, "Pinning\t%s\n", works[f.Pinning])

	row := func(name string, t Trial) {
		fmt.Fprintf(w, "  %s\t%s\t%s\t%s\n", name, quantity.Nanos(t.median()), quantity.Nanos(t.tail()), percent(t.CPU))
	}
	fmt.Fprint(w, "\nLateness of a lone sleep\tp50\tp99\tCPU, of one core\n")
	row("the system at its best", f.System)
	row("time", f.Time)
	row("punctual", f.Engine)
	row(fmt.Sprintf("punctual, Spin %v", trialSpin), f.WithSpin)
	for _, s := range f.Streams {
		fmt.Fprintf(w, "Callbacks at %s\tp50\tp99\tCPU\n", s.rate())
		row("time", s.Time)
		row("punctual", s.Engine)
		row(fmt.Sprintf("punctual, Slack %v", trialSlack), s.WithSlack)
	}
	fmt.Fprintln(w, "\nAdvice")
	for _, line := range f.advice() {
		fmt.Fprintln(w, "  -", line)
	}
	_ = w.Flush() // a buffer takes every write
	return out.String()
}

func percent(share float64) string { return quantity.Digits(share) + "%" }

func (s Stream) rate() string { return quantity.Rate(float64(s.Rate)) }
