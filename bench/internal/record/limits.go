package record

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Limits on a results file. A report pads a column to its widest cell and sets
// every peer beside every metric, so a small file could ask for a huge report.
const (
	MaxBytes       = 64 << 20 // after unpacking
	MaxLabel       = 200      // bytes of a text that a table shows
	MaxRows        = 1000
	MaxPeers       = 32   // different ones, in the whole file
	MaxSeries      = 2000 // pairs of a row and one of its peers
	MaxRepetitions = 100

	maxText       = 8192 // bytes of any other text
	maxCurves     = 4000 // triples of a row, a peer and a histogram's name
	maxMetrics    = 64   // different ones in a row
	maxHistograms = 8    // different ones in a row
	maxParams     = 64
	maxMarks      = 1000
	maxTexts      = 1000 // in a list of warnings, or words of the command
	// maxObjects bounds the memory that decoding takes: three bytes of JSON can
	// make a sample of 150. A full run has a few objects in each kilobyte.
	maxObjects = 1 << 20
)

// atMost refuses n of what, if that is over the limit.
func atMost(limit, n int, what string) error {
	if n > limit {
		return fmt.Errorf("%d %s, where a results file may have %d", n, what, limit)
	}
	return nil
}

// short refuses the first of texts that is over limit bytes.
func short(limit int, texts ...string) error {
	for _, text := range texts {
		if len(text) > limit {
			return atMost(limit, len(text), fmt.Sprintf("bytes in %.40q...", text))
		}
	}
	return nil
}

// few refuses a list of free texts that is too long, or holds a long one.
func few(texts []string, what string) error {
	return cmp.Or(atMost(maxTexts, len(texts), what), short(maxText, texts...))
}

func checkObjects(data []byte) error {
	return atMost(maxObjects, bytes.Count(data, []byte("{")), "JSON objects")
}

func (f *File) checkLimits() error {
	m := f.Machine
	if err := cmp.Or(
		short(MaxLabel, f.GoVersion, f.Commit, m.OS, m.Arch, m.Kernel, m.CPU), short(maxText, f.Name),
		few(f.Command, "words in the command"), few(f.Warnings, "warnings"),
		atMost(maxMarks, len(f.Marks), "marks"), atMost(MaxRows, len(f.Rows), "rows"),
	); err != nil {
		return err
	}
	for _, m := range f.Marks {
		if err := short(MaxLabel, m.Title, m.Row, m.Metric, m.Unit, m.Overloaded); err != nil {
			return err
		}
	}
	peers := make(map[string]bool)
	var series, curves int
	for _, r := range f.Rows {
		repetitions, histograms, err := r.checkLimits()
		if err != nil {
			return fmt.Errorf("row %.80q has %w", r.ID, err)
		}
		for peer := range repetitions {
			peers[peer] = true
		}
		series += len(repetitions)
		curves += len(repetitions) * histograms
	}
	return cmp.Or(atMost(MaxPeers, len(peers), "peers"), atMost(MaxSeries, series, "pairs of a row and a peer"),
		atMost(maxCurves, curves, "histograms, counting one for each row, peer and name"))
}

// checkLimits also returns each peer's number of samples, and the number of
// different histograms.
func (r Row) checkLimits() (repetitions map[string]int, histograms int, err error) {
	if err := cmp.Or(
		short(MaxLabel, r.ID, r.Workload), short(maxText, r.About),
		atMost(maxParams, len(r.Params), "params"), short(MaxLabel, slices.Collect(maps.Keys(r.Params))...),
	); err != nil {
		return nil, 0, err
	}
	repetitions = make(map[string]int)
	metrics, names := make(map[string]bool), make(map[string]bool)
	for _, s := range r.Samples {
		repetitions[s.Peer]++
		err := cmp.Or(short(MaxLabel, s.Peer), few(s.Warnings, "warnings"), atMost(maxMetrics, len(s.Metrics), "metrics"),
			atMost(MaxRepetitions, repetitions[s.Peer], "or more samples of one peer"))
		for _, m := range s.Metrics {
			metrics[m.Name] = true
			err = cmp.Or(err, short(MaxLabel, m.Name, m.Unit))
		}
		for name := range s.Histograms {
			names[name] = true
			err = cmp.Or(err, short(MaxLabel, name))
		}
		if err != nil {
			return nil, 0, err
		}
	}
	return repetitions, len(names), cmp.Or(atMost(maxMetrics, len(metrics), "metrics"), atMost(maxHistograms, len(names), "histograms"))
}

// clipped returns a copy of texts that few accepts. A long command or a flood of
// warnings is no reason to lose a run's figures.
func clipped(texts []string) []string {
	const cut = "..."
	texts = slices.Clone(texts)
	if len(texts) > maxTexts {
		texts = append(texts[:maxTexts-1], cut)
	}
	for i, text := range texts {
		if texts[i] = strings.ToValidUTF8(text, "\uFFFD"); len(texts[i]) > maxText {
			texts[i] = strings.ToValidUTF8(texts[i][:maxText-len(cut)], "") + cut
		}
	}
	return texts
}
