package main

import (
	"fmt"

	"github.com/punctual/punctual/bench/internal/record"
)

// flat is the most that memory may grow, as a ratio, when a table grows tenfold.
const flat = 1.1

// marker collects the marks for which a run has the figures.
type marker struct {
	f     *record.File
	marks []record.Mark
}

// marks compares f with what the project asks of durable timers.
func marks(f *record.File, s size) []record.Mark {
	m := marker{f: f}
	lateness := rowID("lateness", "rate", s.Rate)
	m.ahead(lateness, "p50", 100, 1000, riverPlain)
	m.ahead(lateness, "p50", 2, 10, riverTuned)
	m.ahead(lateness, "p99", 10, 100, riverTuned)
	m.ahead(rowID("set", "callers", 1), "rate", 1, 2, riverPlain)
	m.ahead(rowID("set", "callers", s.Callers), "rate", 5, 15, riverPlain, riverTuned)
	m.ahead(rowID("set-many", "timers", s.Burst), "rate", 1, 2, riverPlain)
	m.ahead(rowID("cancel", "callers", s.Callers), "rate", 3, 10, riverPlain, riverTuned)
	m.ahead(rowID("reset", "callers", s.Callers), "rate", 4, 10, riverPlain, riverTuned)
	m.ahead(rowID("burst", "timers", s.Burst), "done", 2, 10, riverTuned)
	for _, peer := range []string{oursPostgres, oursSQLite} {
		crowded := rowID("crowded", "pending", s.Pending)
		m.grows(peer, crowded, lateness, "p50", "p50, as a multiple of an empty table's", 2, 1)
		const tenth = "memory, as a multiple of that with a tenth as many"
		m.grows(peer, crowded, rowID("crowded", "pending", s.Pending/10), "peak-rss", tenth, flat, 1)
		m.grows(peer, rowID("overdue", "timers", s.Pending), rowID("overdue", "timers", s.Pending/10), "peak-rss", tenth, flat, 1)
		if idle, ok := m.median(peer, "idle", "statements"); ok {
			m.add(record.Mark{Title: "idle: statements of " + peer, Row: "idle", Unit: idle.Unit, Measured: idle.Value, AtMost: true}, "statements", 5, 1)
		}
	}
	return m.marks
}

func (m *marker) median(peer, id, metric string) (record.Summary, bool) {
	r, _ := m.f.Row(id)
	return r.Summary(peer, metric)
}

func (m *marker) add(mark record.Mark, metric string, must, goal float64) {
	mark.Metric, mark.Must, mark.Goal = metric, &must, &goal
	m.marks = append(m.marks, mark)
}

// ahead marks how many times better we are on PostgreSQL than the best of rivals.
func (m *marker) ahead(id, metric string, must, goal float64, rivals ...string) {
	ours, _ := m.median(oursPostgres, id, metric)
	mark := record.Mark{Row: id, Unit: record.Times}
	for _, rival := range rivals {
		theirs, _ := m.median(rival, id, metric)
		if ours.Value == 0 || theirs.Value == 0 {
			continue
		}
		ratio := ours.Value / theirs.Value
		if ours.Better == record.Lower {
			ratio = 1 / ratio
		}
		if mark.Measured == 0 || ratio < mark.Measured {
			mark.Title, mark.Measured = fmt.Sprintf("%s: %s, times better than %s", id, metric, rival), ratio
		}
	}
	if mark.Measured > 0 {
		m.add(mark, metric, must, goal)
	}
}

// grows marks one peer's figure in a row as a multiple of its figure in base.
func (m *marker) grows(peer, id, base, metric, what string, must, goal float64) {
	large, ok := m.median(peer, id, metric)
	if small, _ := m.median(peer, base, metric); ok && small.Value > 0 {
		title := fmt.Sprintf("%s on %s: %s", id, peer, what)
		m.add(record.Mark{Title: title, Row: id, Unit: record.Times, Measured: large.Value / small.Value, AtMost: true}, metric, must, goal)
	}
}
