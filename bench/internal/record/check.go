package record

import (
	"errors"
	"fmt"
)

func (f *File) check() error {
	if f.Kind != KindBench && f.Kind != KindLoad {
		return fmt.Errorf("its kind is %.40q, not %q or %q", f.Kind, KindBench, KindLoad)
	}
	if p := f.StolenPercent; p != nil && (*p < 0 || *p > 100) {
		return fmt.Errorf("its stolen share is %g%%, not 0 to 100", *p)
	}
	seen := make(map[string]bool)
	for _, r := range f.Rows {
		if r.ID == "" || seen[r.ID] {
			return fmt.Errorf("every row needs an id of its own, but one has %.80q", r.ID)
		}
		seen[r.ID] = true
		for _, s := range r.Samples {
			if err := s.check(); err != nil {
				return fmt.Errorf("row %.80q, peer %.80q: %w", r.ID, s.Peer, err)
			}
		}
	}
	return nil
}

func (s Sample) check() error {
	if s.Peer == "" {
		return errors.New("a sample names no peer")
	}
	if t := s.Timers; min(t.Scheduled, t.Fired, t.Canceled, t.Lost, t.Doubled, t.Early) < 0 {
		return errors.New("a count of timers is negative")
	}
	if s.CPUSeconds < 0 || s.PeakRSSBytes < 0 {
		return errors.New("its CPU time or peak memory is negative")
	}
	for _, m := range s.Metrics {
		if m.Name == "" {
			return errors.New("a metric has no name")
		}
		// Any other word would turn the metric's ratios upside down.
		if m.Better != Lower && m.Better != Higher && m.Better != Neither {
			return fmt.Errorf("metric %.80q is better %.40q, not %q, %q or %q", m.Name, m.Better, Lower, Higher, Neither)
		}
		if m.Value < 0 {
			return fmt.Errorf("metric %.80q is negative", m.Name)
		}
	}
	for name, h := range s.Histograms {
		if err := h.check(); err != nil {
			return fmt.Errorf("histogram %.80q: %w", name, err)
		}
	}
	return nil
}
