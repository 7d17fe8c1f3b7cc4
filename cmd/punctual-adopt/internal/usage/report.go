package usage

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/punctual/punctual/cmd/punctual-adopt/internal/plain"
)

const (
	maxSites = 5   // call sites shown for each kind
	maxName  = 200 // characters shown of a name
)

var labels = [kinds]string{
	timers:    "timers, tickers and sleeps",
	standard:  "timers inside the standard library",
	contexts:  "timer contexts",
	deadlines: "socket deadlines",
	upkeep:    "the runtime's timer heaps, for all of these",
}

// Report returns the shares, the call sites behind them, and the verdict.
func (s *Summary) Report() string {
	var b strings.Builder
	s.cpu.report(&b, "CPU", func(ns float64) string { return time.Duration(ns).Round(time.Millisecond).String() })
	size := func(bytes float64) string { return humanize.IBytes(uint64(bytes)) }
	s.inUse.report(&b, "Heap in use", size)
	s.allocated.report(&b, "Allocated", size)
	for _, line := range s.advice() {
		fmt.Fprintln(&b, line)
	}
	fmt.Fprintln(&b, "Verdict:", s.verdict())
	return b.String()
}

func (m *measure) report(b *strings.Builder, title string, amount func(float64) string) {
	if m.profiles == 0 {
		return
	}
	fmt.Fprintf(b, "%s: %s in %s\n", title, amount(m.total), english.Plural(m.profiles, "profile", ""))
	for k := timers; k <= upkeep; k++ {
		if m.byKind[k] == 0 && (k == standard || k == upkeep) {
			continue
		}
		fmt.Fprintf(b, "%8s  %s\n", percent(m.share(m.byKind[k])), labels[k])
		for _, o := range m.topSites(k) {
			fmt.Fprintf(b, "%16s  %s  %s:%d\n", percent(m.share(m.bySite[o])), shorten(o.function), shorten(path.Base(o.file)), o.line)
		}
	}
	fmt.Fprintf(b, "  Switching could save at most %s (%s)", percent(m.share(m.atMost())), amount(m.atMost()))
	if m.byKind[collector] > 0 && m.byKind[timers] > 0 {
		fmt.Fprintf(b, ", and the timers' part of the collector's %s", percent(m.share(m.byKind[collector])))
	}
	b.WriteString(".\n\n")
}

// topSites returns the costliest call sites of one kind, the costliest first.
func (m *measure) topSites(k kind) []origin {
	sites := slices.DeleteFunc(slices.Collect(maps.Keys(m.bySite)), func(o origin) bool { return o.kind != k })
	slices.SortFunc(sites, func(a, b origin) int {
		return cmp.Or(cmp.Compare(m.bySite[b], m.bySite[a]), cmp.Compare(a.function, b.function), cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
	return sites[:min(len(sites), maxSites)]
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// shorten makes a name from a profile fit to print.
func shorten(name string) string {
	if cut := fmt.Sprintf("%.*s", maxName, name); cut != name {
		name = cut + "..."
	}
	return plain.Line(name)
}
