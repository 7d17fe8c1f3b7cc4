package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gosimple/slug"

	"github.com/punctual/punctual/bench/internal/quantity"
	"github.com/punctual/punctual/bench/internal/record"
)

// longestSlug keeps a chart's file name within every system's limit.
const longestSlug = 80

var plainWord = regexp.MustCompile(`^[\w./,=:%+@-]+$`)

func compose(runs []Run) document {
	d := document{Title: fmt.Sprintf("punctual: %d runs compared", len(runs))}
	if len(runs) == 1 {
		d.Title = strings.TrimSuffix("punctual "+runs[0].Kind+": "+runs[0].Name, ": ")
	}
	for i, run := range runs {
		d.About = append(d.About, about(run, tagOf(runs, i)))
	}
	all := studies(runs)
	for _, st := range all {
		d.Details = append(d.Details, detail(st, runs))
	}
	d.Summary = slices.DeleteFunc([]section{ratios(all, runs), marks(runs), verdict(all, runs)},
		func(s section) bool { return len(s.Tables)+len(s.Notes)+len(s.Warnings) == 0 })
	if charts := overviewCharts(all); len(charts) > 0 {
		d.Sweeps = []section{{Title: "Plots across workloads", Charts: charts}}
	}
	nameCharts(d)
	return d
}

// nameCharts gives each chart a file name of its own.
func nameCharts(d document) {
	taken := make(map[string]int)
	for _, s := range d.Sections() {
		for i, c := range s.Charts {
			name := slug.Make(strings.NewReplacer("/", " ", "=", " ").Replace(c.Title))
			name = cmp.Or(name[:min(len(name), longestSlug)], "plot")
			if taken[name]++; taken[name] > 1 {
				name += fmt.Sprint(".", taken[name])
			}
			s.Charts[i].file = name + ".svg"
		}
	}
}

func about(run Run, tag string) section {
	m := run.Machine
	s := section{Facts: []fact{
		{Name: "Command", Value: shellLine(run.Command), Code: true},
		{Name: "Machine", Value: DescribeMachine(m)},
		{Name: "Build", Value: run.GoVersion + ", commit " + cmp.Or(run.Commit, "unknown")},
		{Name: "Run", Value: fmt.Sprintf("%s, %s s, seed %d", run.Started.UTC().Format(time.DateTime+" MST"), quantity.Digits(run.Seconds), run.Seed)},
	}}
	if run.StolenPercent != nil {
		s.Facts = append(s.Facts, fact{Name: "Stolen", Value: fmt.Sprintf("%.2f%% of the cores' time, by the host", *run.StolenPercent)})
	}
	if tag != "" {
		s.Title = tag + ": " + run.Path
		if run.Name != "" {
			s.Title += " (" + run.Name + ")"
		}
	}
	return s
}

// DescribeMachine says in a line what m is.
func DescribeMachine(m record.Machine) string {
	return fmt.Sprintf("%s, %d cores (GOMAXPROCS %d), %s, %s", cmp.Or(m.CPU, "unknown CPU"), m.Cores, m.GOMAXPROCS,
		quantity.Bytes(float64(m.MemoryBytes)), strings.TrimSpace(m.OS+"/"+m.Arch+" "+m.Kernel))
}

// shellLine quotes a command so that a POSIX shell would run it again.
func shellLine(command []string) string {
	words := slices.Clone(command)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func detail(st *study, runs []Run) section {
	s := section{Title: st.ID}
	lines := extras
	differ := slices.ContainsFunc(st.series, func(s series) bool { return s.row.About != st.About })
	for _, one := range st.series {
		if runs[one.run].Kind == record.KindLoad || !one.row.Timers(one.peer).Sound() {
			lines = slices.Concat(extras, accountLines)
		}
		note := one.row.About
		if differ {
			note = one.tag + ": " + note
		}
		s.Notes = append(s.Notes, note)
		for _, sample := range one.row.Samples {
			for _, w := range sample.Warnings {
				if sample.Peer == one.peer {
					s.Warnings = append(s.Warnings, one.label()+": "+w)
				}
			}
		}
	}
	s.Notes, s.Warnings = distinct(s.Notes), distinct(s.Warnings)
	if len(runs) == 1 {
		s.Tables = []table{peersTable(st, lines)}
	} else {
		s.Tables = []table{runsTable(st, runs, st.metrics(), lines)}
	}
	for _, name := range st.histograms() {
		spread := distributions(st, name)
		if len(spread) == 0 {
			s.Notes = append(s.Notes, "No timer fired, so there is no "+name+" to show.")
			continue
		}
		s.bars = append(s.bars, barsTable(histogramTitle(name), spread))
		s.Charts = append(s.Charts, percentileChart(st.ID, histogramTitle(name), spread))
	}
	return s
}
