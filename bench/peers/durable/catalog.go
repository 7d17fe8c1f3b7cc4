package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/punctual/punctual/bench/internal/quantity"
)

// size holds the numbers that the rows are made from.
type size struct {
	Rate    int // timers due each second
	Callers int
	Burst   int
	Pending int           // in the largest tables; the smaller ones have a tenth
	Second  time.Duration // the unit of every wait and window; tests shorten it
}

var fullSize = size{Rate: 1000, Callers: 64, Burst: 50_000, Pending: 1_000_000, Second: time.Second}

// row is one workload at one size.
type row struct {
	id, about string
	params    map[string]int64
	peers     []string
	count     int                // repetitions; the long rows get fewer, to keep a run within minutes
	counted   bool               // the database counts statements, which slows them
	stock     func(*trial) error // fills the database from another process; may be nil
	measure   func(*trial) error
}

func (r row) workload() string {
	name, _, _ := strings.Cut(r.id, "/")
	return name
}

func rowID(workload, param string, n int) string { return fmt.Sprintf("%s/%s=%d", workload, param, n) }

func newRow(workload, param string, n, count int, peers []string, measure func(*trial) error, about string) row {
	return row{
		id: rowID(workload, param, n), params: map[string]int64{param: int64(n)},
		count: count, peers: peers, measure: measure, about: about,
	}
}

func catalog(s size) []row {
	ours := []string{oursPostgres, oursSQLite}
	// A lone caller meets neither the tuned pool nor the tuned polling.
	untuned := []string{oursPostgres, oursSQLite, riverPlain}
	text := func(n int) string { return quantity.Count(int64(n)) }
	pools := fmt.Sprintf(" river has pgx's default pool, and river-tuned %d connections.", tunedConnections)
	rows := []row{
		newRow("lateness", "rate", s.Rate, 2, allPeers, func(t *trial) error { return t.lateness(0) }, fmt.Sprintf(
			"%s timers a second, set 6 to 10 s ahead at random instants. CPU is that of the whole machine, the database included. "+
				"punctual has its default options. river has its defaults and the %d workers of its guide, with which it starts at most "+
				"1,000 jobs a second. river-tuned polls every millisecond, with %s workers. Every commit waits for fsync.",
			text(s.Rate), riverWorkers, text(tunedWorkers))),
		newRow("set", "callers", 1, 3, untuned, func(t *trial) error { return t.sets(1) },
			"One caller sets timers an hour ahead. River's jobs have no unique key."),
		newRow("set", "callers", s.Callers, 3, allPeers, func(t *trial) error { return t.sets(s.Callers) },
			"Concurrent callers set timers an hour ahead, one in each call."+pools),
		newRow("set-many", "timers", s.Burst, 3, untuned, (*trial).setMany,
			"One call sets all the timers: SetMany, and River's InsertManyFast, which uses COPY."),
		newRow("cancel", "callers", s.Callers, 3, allPeers, (*trial).cancels,
			"Concurrent callers cancel pending timers: by key, and in River by an ID that they already hold. "+
				"river calls JobCancel, and river-tuned JobDelete."+pools),
		newRow("reset", "callers", s.Callers, 3, allPeers, (*trial).resets,
			"Concurrent callers move pending timers. River cannot move a job, so it deletes one and inserts another in a transaction."+pools),
		newRow("burst", "timers", s.Burst, 2, []string{oursPostgres, oursSQLite, riverTuned}, (*trial).burst,
			"All the timers are due at one instant. The worker starts just under 5 s before it, which gives River's scheduler "+
				"the most time to make the jobs available. river is left out: its defaults need a second for each 1,000."),
	}
	for _, n := range []int{s.Pending / 10, s.Pending} {
		r := newRow("crowded", "pending", n, 1, ours, func(t *trial) error { return t.lateness(n) }, fmt.Sprintf(
			"The row of lateness, beside %s timers that are hours ahead. Just before, another process has moved a tenth of them, "+
				"and has set and run as many more.", text(n)))
		r.stock = func(t *trial) error { return t.crowd(n) }
		rows = append(rows, r)
	}
	for _, n := range []int{s.Pending / 10, s.Pending} {
		r := newRow("overdue", "timers", n, 1, ours, func(t *trial) error { return t.backlog(n, s.Pending/20) }, fmt.Sprintf(
			"A process starts on a table of %s overdue timers, and runs the first %s.", text(n), text(s.Pending/20)))
		r.stock = func(t *trial) error { return t.fill(0, n, spread(time.Now().Add(-2*time.Hour))) }
		rows = append(rows, r)
	}
	return append(rows, row{
		id: "idle", count: 1, peers: allPeers, counted: true, measure: (*trial).idle,
		about: "A worker has nothing due. BEGIN and COMMIT count as statements.",
	})
}
