package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
)

// funcs is a peer made of one function.
type funcs func(d time.Duration, f func()) peer.Timer

func (p funcs) AfterFunc(d time.Duration, f func()) peer.Timer { return p(d, f) }
func (funcs) Close()                                           {}

// keysOnly is a peer that is planned for, and never run.
type keysOnly struct{ peer.Keys }

func (keysOnly) Close() {}

func spec(name string, p funcs) peer.Spec {
	return peer.Spec{Name: name, Open: func(peer.Config) (peer.Peer, error) { return p, nil }}
}

func registry(extra ...peer.Spec) *peer.Registry {
	reg, err := peer.NewRegistry(extra...)
	if err != nil {
		panic(err)
	}
	return reg
}

var withFaulty = registry(
	spec("twice", func(d time.Duration, f func()) peer.Timer {
		fmt.Print("a library's chatter ")
		return time.AfterFunc(d, func() { f(); f() })
	}),
	spec("crashing", func(time.Duration, func()) peer.Timer { panic("broken wheel") }),
)

func TestMain(m *testing.M) {
	ServeChild(withFaulty)
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0") // or every child takes a second to exit
	m.Run()
}

func plan(t *testing.T, reg *peer.Registry, cfg Config) *Plan {
	t.Helper()
	p, err := NewPlan(reg, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func smallBurst(peers ...string) Config {
	return Config{Run: regexp.MustCompile("burst"), Burst: 10, Count: 1, Peers: peers}
}

func (p *Plan) ids() []string {
	var ids []string
	for _, row := range p.rows {
		ids = append(ids, row.ID)
	}
	return ids
}

func TestBadConfigNamesTheFlag(t *testing.T) {
	manyCPUs := make([]int, 100)
	for i := range manyCPUs {
		manyCPUs[i] = i + 1
	}
	for _, c := range []struct {
		cfg  Config
		want string
	}{
		{Config{Count: -1}, "--count"},
		{Config{Count: MaxCount + 1}, "--count"},
		{Config{CPUs: []int{1, 0}}, "--cpus"},
		{Config{CPUs: manyCPUs, Run: regexp.MustCompile(".")}, "--cpus"},
		{Config{Burst: MaxBurst + 1}, "--burst"},
		{Config{Rates: []int{MinRate - 1}}, "--rates"},
		{Config{Rates: []int{MaxRate + 1}}, "--rates"},
		{Config{Rates: []int{500}, Run: regexp.MustCompile("churn")}, "--rates"},
		{Config{Peers: []string{"nobody"}}, "--peers"},
		{Config{Run: regexp.MustCompile("nothing")}, "--run"},
		{Config{Run: regexp.MustCompile("channel"), Peers: []string{"twice"}}, "--peers"},
	} {
		if _, err := NewPlan(withFaulty, c.cfg); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %s", c.cfg, err, c.want)
		}
	}
}

func TestRowSelection(t *testing.T) {
	more := runtime.GOMAXPROCS(0) + 1
	for _, c := range []struct {
		reg  *peer.Registry
		cfg  Config
		want []string
	}{
		{registry(), Config{Run: regexp.MustCompile("memory")}, []string{"memory", "memory/pending=10000000"}},
		{registry(), Config{Run: regexp.MustCompile("memory"), Quick: true}, []string{"memory"}},
		{registry(), Config{Run: regexp.MustCompile("server-tcp"), Quick: true}, []string{"server-tcp"}},
		{registry(), Config{Run: regexp.MustCompile("^churn$"), CPUs: []int{more, more - 1, more}}, []string{"churn", fmt.Sprint("churn/cpus=", more)}},
		{registry(peer.Spec{Name: "keys", Open: func(peer.Config) (peer.Peer, error) { return keysOnly{}, nil }}), Config{}, []string{"keyed"}},
		{registry(), Config{Rates: []int{2000, 50, 2000}}, []string{"sweep/rate=50", "sweep/rate=2000"}},
		{withFaulty, Config{Peers: []string{"twice"}}, []string{"churn", "memory", "burst", "lateness/rate=1000"}},
	} {
		if got := plan(t, c.reg, c.cfg).ids(); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v, want %v", c.cfg, got, c.want)
		}
	}
	all := plan(t, registry(), Config{}).ids()
	if slices.Sort(all); len(slices.Compact(slices.Clone(all))) != len(all) {
		t.Errorf("the full run repeats an id: %v", all)
	}
}

func TestPeersAreInterleavedAndTakeTurnsToGoFirst(t *testing.T) {
	p := plan(t, withFaulty, Config{Run: regexp.MustCompile("^(reuse|burst)$"), Peers: []string{"time", "twice"}, Count: 2})
	want := []turn{{0, "time", 1}, {0, "twice", 1}, {1, "time", 1}, {1, "twice", 1}, {0, "twice", 2}, {0, "time", 2}, {1, "twice", 2}, {1, "time", 2}}
	if got := p.turns(); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestRunGathersChildrenAndOutlivesACrash(t *testing.T) {
	cfg := smallBurst("crashing", "time", "twice")
	cfg.Profile = t.TempDir()
	f, err := plan(t, withFaulty, cfg).Run(t.Context(), nil)
	if err == nil || !strings.Contains(err.Error(), "broken wheel") || len(f.Warnings) != 1 {
		t.Errorf("the crash gave %v and warnings %q", err, f.Warnings)
	}
	row, _ := f.Row("burst")
	if sound, twice := row.Timers("time"), row.Timers("twice"); !sound.Sound() || sound.Fired != 10 || twice.Doubled != 10 || f.Sound() {
		t.Errorf("time: %+v; twice: %+v", sound, twice)
	}
	for _, kind := range []string{"cpu", "mutex"} {
		if info, err := os.Stat(filepath.Join(cfg.Profile, "burst.time.1."+kind+".pprof")); err != nil || info.Size() == 0 {
			t.Errorf("no %s profile: %v", kind, err)
		}
	}
	if err := record.Write(filepath.Join(t.TempDir(), "run.json"), f); err != nil {
		t.Error(err)
	}
}

func TestAnInterruptedRunKeepsWhatRan(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f, err := plan(t, withFaulty, smallBurst("time", "twice")).Run(ctx, func(p Progress) {
		if p == (Progress{Done: 1, Total: 2, Row: "burst", Peer: "twice"}) {
			cancel()
		}
	})
	if err != nil || !f.Interrupted || len(f.Rows) != 1 || !slices.Equal(f.Rows[0].Peers(), []string{"time"}) {
		t.Errorf("got %+v, %v", f, err)
	}
}
