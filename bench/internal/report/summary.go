package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/quantity"
	"github.com/punctual/punctual/bench/internal/record"
)

const (
	legend   = "Figures are medians; ± is half the range of the repetitions, if there were several; ~ marks a ratio whose two ranges overlap."
	noSpread = "Each figure is from one repetition, so a small difference may be noise."
)

// keyMetrics returns the headline, and with a lateness its tail and its price.
func (st *study) keyMetrics() []string {
	var key []string
	for i, name := range st.metrics() {
		if i == 0 || name == "p99" || name == "reply-p99" || name == "cpu" || name == "work" {
			key = append(key, name)
		}
	}
	return key
}

// ratios sums up every row in a few lines.
func ratios(all []*study, runs []Run) section {
	s := section{Title: "Ratios"}
	var t table
	if len(runs) == 1 {
		t = peerRatios(all)
	} else if len(all) > 1 {
		t = runRatios(all, runs)
	}
	if len(t.Lines) == 0 {
		return s
	}
	s.Tables, s.Notes = []table{t}, []string{noSpread}
	if slices.ContainsFunc(all, func(st *study) bool { return len(st.Samples) > len(st.Peers()) }) {
		s.Notes = []string{legend}
	}
	return s
}

func peerRatios(all []*study) table {
	all = slices.DeleteFunc(slices.Clone(all), func(st *study) bool { return len(st.rivals()) == 0 })
	var subjects, rivals []string
	for _, st := range all {
		subjects = append(subjects, st.subject().peer)
		for _, rival := range st.rivals() {
			rivals = append(rivals, rival.peer)
		}
	}
	if len(all) == 0 {
		return table{}
	}
	t := table{Head: []string{"workload", "", subjects[0]}, Labels: 2}
	rivals = distinct(rivals)
	for _, name := range rivals {
		t.Head = append(t.Head, "vs "+name)
	}
	for _, st := range all {
		subject, title := st.subject(), st.ID
		if subject.peer != subjects[0] {
			title += " (" + subject.peer + ")"
		}
		for _, metric := range st.keyMetrics() {
			line := append(cells(title, st.title(metric)), subject.figure(metric))
			for _, name := range rivals {
				rival, _ := st.find(0, name)
				line = append(line, subject.versus(rival, metric))
			}
			t.Lines = append(t.Lines, line)
		}
	}
	return t
}

func runRatios(all []*study, runs []Run) table {
	var t table
	for _, st := range all {
		part := runsTable(st, runs, st.keyMetrics(), nil)
		t.Head, t.Labels = append([]string{"workload"}, part.Head...), part.Labels+1
		for _, line := range part.Lines {
			if line[0].Text == st.subject().peer {
				t.Lines = append(t.Lines, append(cells(st.ID), line...))
			}
		}
	}
	return t
}

// marks sets each mark beside what was measured.
func marks(runs []Run) section {
	s := section{Title: "Marks"}
	for i, run := range runs {
		t := table{Head: []string{tagOf(runs, i), "measured", "must", "", "goal", ""}, Labels: 1}
		musts := make(map[outcome]int)
		for _, m := range run.Marks {
			measured := amount(m.Measured, m.Unit)
			if m.Overloaded != "" {
				measured = m.Overloaded + " overloaded"
			}
			t.Lines = append(t.Lines, slices.Concat(cells(m.Title, measured),
				bound(m, m.Must, cell{"MISSED", bad}), bound(m, m.Goal, cell{Text: "not yet"})))
			if m.Must != nil {
				musts[judge(m, m.Must)]++
			}
		}
		if len(t.Lines) == 0 {
			continue
		}
		note := fmt.Sprintf("%sMarks that must hold: %d met, %d missed", prefix(runs, i), musts[met], musts[missed])
		if n := musts[unjudged]; n > 0 {
			note += fmt.Sprintf(", %d with no ratio because the rival was overloaded", n)
		}
		s.Tables, s.Notes = append(s.Tables, t), append(s.Notes, note+".")
	}
	return s
}

// outcome is how a mark stands against one of its bounds.
type outcome int

const (
	met outcome = iota
	missed
	unjudged
)

// judge counts an overload of the project's own peer as a miss. A rival's
// overload leaves no ratio to judge.
func judge(m record.Mark, limit *float64) outcome {
	switch {
	case strings.HasPrefix(m.Overloaded, peer.Punctual):
		return missed
	case m.Overloaded != "":
		return unjudged
	case m.Meets(limit):
		return met
	}
	return missed
}

func bound(m record.Mark, limit *float64, ifMissed cell) []cell {
	if limit == nil {
		return cells(absent, "")
	}
	sign := "≥ "
	if m.AtMost {
		sign = "≤ "
	}
	verdicts := [...]cell{met: {"met", good}, missed: ifMissed, unjudged: {Text: absent}}
	return append(cells(sign+amount(*limit, m.Unit)), verdicts[judge(m, limit)])
}

func prefix(runs []Run, i int) string {
	if len(runs) == 1 {
		return ""
	}
	return tagOf(runs, i) + ": "
}

// verdict says whether the runs were whole, and their timers accounted for.
func verdict(all []*study, runs []Run) section {
	s := section{Title: "Accounting"}
	for i, run := range runs {
		var total record.Account
		for _, row := range run.Rows {
			for _, sample := range row.Samples {
				total.Add(sample.Timers)
			}
		}
		s.Notes = append(s.Notes, fmt.Sprintf("%s%s timers scheduled: %s fired, %s cancelled, %s.", prefix(runs, i),
			quantity.Count(total.Scheduled), quantity.Count(total.Fired), quantity.Count(total.Canceled), faults(total)))
		if run.Interrupted {
			s.Warnings = append(s.Warnings, prefix(runs, i)+"the run was interrupted; this is what had run by then")
		}
		if p := run.StolenPercent; p != nil && *p > record.StolenLimit {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%sthe host stole %.2f%% of the cores' time; above %d%% the figures are noisy, so run again before you publish them",
				prefix(runs, i), *p, record.StolenLimit))
		}
		for _, w := range run.Warnings {
			s.Warnings = append(s.Warnings, prefix(runs, i)+w)
		}
	}
	for _, st := range all {
		for _, one := range st.series {
			if a := one.row.Timers(one.peer); !a.Sound() {
				s.Warnings = append(s.Warnings, fmt.Sprintf("%s FAILED in %s: %s", one.label(), st.ID, faults(a)))
			}
		}
	}
	return s
}

func faults(a record.Account) string {
	return fmt.Sprintf("%s lost, %s doubled, %s early", quantity.Count(a.Lost), quantity.Count(a.Doubled), quantity.Count(a.Early))
}
