package record

import "slices"

// Summary is a metric over the repetitions of one peer. Value is the median.
type Summary struct {
	Metric
	Min, Max float64
	N        int
}

// Metric returns the sample's metric with the given name.
func (s Sample) Metric(name string) (Metric, bool) {
	i := slices.IndexFunc(s.Metrics, func(m Metric) bool { return m.Name == name })
	if i < 0 {
		return Metric{}, false
	}
	return s.Metrics[i], true
}

// Peers lists the row's peers in the order in which they first appear.
func (r Row) Peers() []string {
	var peers []string
	for _, s := range r.Samples {
		if !slices.Contains(peers, s.Peer) {
			peers = append(peers, s.Peer)
		}
	}
	return peers
}

// Summary returns the median and the spread of one peer's metric.
func (r Row) Summary(peer, metric string) (Summary, bool) {
	var sum Summary
	var values []float64
	for _, s := range r.Samples {
		if s.Peer != peer {
			continue
		}
		if m, ok := s.Metric(metric); ok {
			sum.Metric = m
			values = append(values, m.Value)
		}
	}
	n := len(values)
	if n == 0 {
		return Summary{}, false
	}
	slices.Sort(values)
	sum.Value = values[(n-1)/2]/2 + values[n/2]/2
	sum.Min, sum.Max, sum.N = values[0], values[n-1], n
	return sum, true
}

// Histogram returns one peer's histogram, merged over its repetitions.
func (r Row) Histogram(peer, name string) (Histogram, bool) {
	merged, found := NewHDR(), false
	var largest int64
	for _, s := range r.Samples {
		if h, ok := s.Histograms[name]; ok && s.Peer == peer {
			h.addTo(merged)
			largest, found = max(largest, h.Max), true
		}
	}
	return FromHDR(merged, largest), found
}

// Timers returns one peer's account, summed over its repetitions.
func (r Row) Timers(peer string) Account {
	var total Account
	for _, s := range r.Samples {
		if s.Peer == peer {
			total.Add(s.Timers)
		}
	}
	return total
}

// Overloaded reports whether the peer was overloaded in at least half of its
// repetitions, and so in its medians.
func (r Row) Overloaded(peer string) bool {
	var all, overloaded int
	for _, s := range r.Samples {
		if s.Peer != peer {
			continue
		}
		all++
		if s.Overloaded {
			overloaded++
		}
	}
	return overloaded > 0 && 2*overloaded >= all
}
