package peer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/punctual/punctual/bench/internal/record"
)

// Names of the peers that marks and default runs refer to.
const (
	Punctual = "punctual"
	Pinned   = "punctual-pinned"
	OneShard = "punctual-1shard"
	Spinning = "punctual-spin"
	Baseline = "baseline"
	Time     = "time"
)

// longestName is what a results file holds.
const longestName = record.MaxLabel

// Spec names a peer and says how to start it.
type Spec struct {
	Name string
	Open func(Config) (Peer, error)
	// Extra is set by NewRegistry on the peers that it was given.
	Extra bool
}

// Registry is the set of peers that a program knows.
type Registry struct{ specs []Spec }

// NewRegistry returns the built-in peers followed by extra.
func NewRegistry(extra ...Spec) (*Registry, error) {
	r := &Registry{specs: builtIn()}
	if room := record.MaxPeers - len(r.specs); len(extra) > room {
		return nil, fmt.Errorf("%d peers were added, but a results file has room for %d", len(extra), room)
	}
	for _, s := range extra {
		if s.Name == "" || len(s.Name) > longestName || strings.ContainsFunc(s.Name, notInName) {
			return nil, fmt.Errorf("peer name %q: use up to %d ASCII letters, digits, '-', '_' and '.'", s.Name, longestName)
		}
		if s.Open == nil {
			return nil, fmt.Errorf("peer %q has no function that opens it", s.Name)
		}
		if taken, err := r.Find(s.Name); err == nil {
			return nil, fmt.Errorf("peer name %q is taken by %q; names ignore case", s.Name, taken.Name)
		}
		s.Extra = true
		r.specs = append(r.specs, s)
	}
	return r, nil
}

// notInName keeps names usable in a comma-separated flag and in a file name.
func notInName(c rune) bool {
	return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune("-_.", c)
}

// All returns every peer, the built-in ones first.
func (r *Registry) All() []Spec { return slices.Clone(r.specs) }

// Names returns the name of every peer.
func (r *Registry) Names() []string {
	names := make([]string, len(r.specs))
	for i, s := range r.specs {
		names[i] = s.Name
	}
	return names
}

// Find returns the peer with the given name, ignoring case and outer spaces.
func (r *Registry) Find(name string) (Spec, error) {
	for _, s := range r.specs {
		if strings.EqualFold(s.Name, strings.TrimSpace(name)) {
			return s, nil
		}
	}
	return Spec{}, fmt.Errorf("unknown peer %q; the peers are %s", name, strings.Join(r.Names(), ", "))
}

// Select finds each of names, in order, and drops repeats.
func (r *Registry) Select(names []string) ([]Spec, error) {
	if len(names) == 0 {
		return nil, errors.New("no peer named; the peers are " + strings.Join(r.Names(), ", "))
	}
	var specs []Spec
	for _, name := range names {
		s, err := r.Find(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(specs, func(o Spec) bool { return o.Name == s.Name }) {
			specs = append(specs, s)
		}
	}
	return specs, nil
}

func builtIn() []Spec {
	return []Spec{
		{Name: Punctual, Open: openEngine(defaults)},
		{Name: Pinned, Open: openEngine(pinned)},
		{Name: OneShard, Open: openEngine(oneShard)},
		{Name: Spinning, Open: openEngine(spinning)},
		{Name: Baseline, Open: openBaseline},
		{Name: Time, Open: openTime},
	}
}
