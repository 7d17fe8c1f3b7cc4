package record

import (
	"slices"
	"time"
)

// Format is the number of the file format that this release writes.
const Format = 1

// tool tells a results file from other JSON that has a "format" key.
const tool = "punctual"

// Kinds of run.
const (
	KindBench = "bench"
	KindLoad  = "load"
)

// File is one run.
type File struct {
	Tool      string    `json:"tool"`
	Format    int       `json:"format"`
	Kind      string    `json:"kind"`
	Name      string    `json:"name"` // the user's text, unescaped
	Started   time.Time `json:"started"`
	Seconds   float64   `json:"seconds"`
	Command   []string  `json:"command"`
	Seed      uint64    `json:"seed"`
	GoVersion string    `json:"go_version"`
	Commit    string    `json:"commit"` // empty if the build did not say
	Machine   Machine   `json:"machine"`
	// StolenPercent is the share of the cores' time that the host of a virtual
	// machine gave to others during the run. It is nil if that is not known.
	StolenPercent *float64 `json:"stolen_percent,omitempty"`
	Interrupted   bool     `json:"interrupted,omitempty"`
	Warnings      []string `json:"warnings,omitempty"`
	Marks         []Mark   `json:"marks,omitempty"`
	Rows          []Row    `json:"rows"`
}

// Row is one workload with one set of parameters. A load run has one row.
type Row struct {
	ID       string `json:"id"`       // unique in the file, such as "churn/pending=1000"
	Workload string `json:"workload"` // shared by the rows of a sweep, such as "churn"
	About    string `json:"about"`
	// Params holds whole numbers such as "pending", "cpus" and "rate".
	Params  map[string]int64 `json:"params,omitempty"`
	Samples []Sample         `json:"samples"`
}

// Sample is one repetition of a row by one peer, in a process of its own.
type Sample struct {
	Peer       string               `json:"peer"`
	Repetition int                  `json:"repetition"` // from 1
	Metrics    []Metric             `json:"metrics"`    // the row's headline first
	Histograms map[string]Histogram `json:"histograms,omitempty"`
	Timers     Account              `json:"timers"`
	// CPUSeconds and PeakRSSBytes cover the whole process, set-up included.
	CPUSeconds   float64  `json:"cpu_seconds"`
	PeakRSSBytes int64    `json:"peak_rss_bytes"`
	Warnings     []string `json:"warnings,omitempty"`
	// Overloaded says that the peer did not keep up with the load, so that its
	// figures depend on how long the run was.
	Overloaded bool `json:"overloaded,omitempty"`
}

// Direction says which way a metric improves.
type Direction string

// Directions. Neither is for a figure that describes the load.
const (
	Lower   Direction = "lower"
	Higher  Direction = "higher"
	Neither Direction = "neither"
)

// Units of metrics.
const (
	Nanoseconds = "ns"
	Bytes       = "B"
	Percent     = "%" // of one core, for CPU
	PerSecond   = "1/s"
	Count       = "count"
	Times       = "x" // a ratio, in marks only
)

// Metric is one measured figure. Its value is finite and not negative.
type Metric struct {
	Name   string    `json:"name"`
	Unit   string    `json:"unit"`
	Better Direction `json:"better"`
	Value  float64   `json:"value"`
}

// Account says what became of every arming. In a sound run Scheduled is Fired
// plus Canceled, and the rest are zero.
type Account struct {
	Scheduled int64 `json:"scheduled"`
	Fired     int64 `json:"fired"`
	Canceled  int64 `json:"canceled"`
	Lost      int64 `json:"lost"`
	Doubled   int64 `json:"doubled"`
	Early     int64 `json:"early"`
}

// Add adds b to a.
func (a *Account) Add(b Account) {
	a.Scheduled += b.Scheduled
	a.Fired += b.Fired
	a.Canceled += b.Canceled
	a.Lost += b.Lost
	a.Doubled += b.Doubled
	a.Early += b.Early
}

// Sound reports whether no timer was lost, doubled or early.
func (a Account) Sound() bool { return a.Lost == 0 && a.Doubled == 0 && a.Early == 0 }

// Mark sets one measured figure beside what the project asks of it.
type Mark struct {
	Title  string `json:"title"` // says what is compared, in a few words
	Row    string `json:"row"`
	Metric string `json:"metric"`
	// Unit is Times for a ratio of medians, or else the metric's own unit.
	Unit     string  `json:"unit"`
	Measured float64 `json:"measured"`
	// AtMost says that Must and Goal are upper bounds, not lower ones.
	AtMost bool     `json:"at_most"`
	Must   *float64 `json:"must,omitempty"` // nil: published, win or lose
	Goal   *float64 `json:"goal,omitempty"`
	// Overloaded names a peer whose overload makes Measured meaningless: the
	// project's own if that was overloaded, or else its rival.
	Overloaded string `json:"overloaded,omitempty"`
}

// Meets reports whether the measured figure reaches bound, which is m.Must or
// m.Goal. Every figure reaches a nil bound.
func (m Mark) Meets(bound *float64) bool {
	switch {
	case bound == nil:
		return true
	case m.AtMost:
		return m.Measured <= *bound
	}
	return m.Measured >= *bound
}

// Sound reports whether no sample lost a timer, doubled one or fired it early.
func (f *File) Sound() bool {
	for _, r := range f.Rows {
		if slices.ContainsFunc(r.Samples, func(s Sample) bool { return !s.Timers.Sound() }) {
			return false
		}
	}
	return true
}

// Row returns the row with the given ID.
func (f *File) Row(id string) (Row, bool) {
	i := slices.IndexFunc(f.Rows, func(r Row) bool { return r.ID == id })
	if i < 0 {
		return Row{}, false
	}
	return f.Rows[i], true
}
