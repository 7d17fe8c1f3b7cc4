package load

import (
	"strings"
	"testing"
	"time"

	"github.com/punctual/punctual/bench/internal/peer"
)

func withDelay(s Spec, d time.Duration) Spec {
	s.MinDelay, s.MaxDelay = d, d
	return s
}

func TestTakesIsCloseToTheTruth(t *testing.T) {
	resetting, far := withDelay(steady, 4*time.Second), withDelay(steady, time.Hour)
	resetting.Resets = 10
	far.Cancel, far.CancelAfter = 50, 20*time.Second
	wide := steady
	wide.MaxDelay = 10 * time.Minute
	for _, s := range []Spec{
		steady, withDelay(steady, 30*time.Second), withDelay(steady, time.Hour), resetting, far, wide,
		beating, withDelay(beating, 2*time.Minute),
	} {
		if _, took := virtually(t, s, builtIn(t, peer.Time), time.Hour, nil); (s.Takes() - took).Abs() > took/10 {
			t.Errorf("%s took %v, not %v", s.describe(), took, s.Takes())
		}
	}
}

func TestForecastNamesTheCause(t *testing.T) {
	slack, work, crowded := steady, steady, steady
	slack.Options.Slack, work.Work, work.Options.Workers, crowded.Pending = time.Minute, time.Second, 1, maxPending
	for _, c := range []struct {
		spec  Spec
		peers int
		want  string
	}{
		{steady, 2, ""}, {withDelay(steady, time.Second), 2, ""}, {withDelay(steady, time.Hour), 2, ""}, {beating, 2, ""},
		{withDelay(steady, 30*time.Second), 2, "about 1m6s: each of the 2 peers needs 3s of load, and 30s for the last timers' --delay"},
		{withDelay(beating, time.Minute), 1, "about 1m3s: 3s of load, and 1m0s to start the heartbeats"},
		{steady, 6, "about 18s: each of the 6 peers needs 3s of load."},
		{slack, 1, "1m0s for timers that --slack"}, {work, 1, "about 50m0s"}, {crowded, 2, "--pending"},
	} {
		got := Comparison{Spec: c.spec, Peers: make([]peer.Spec, c.peers)}.Forecast()
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.spec.describe(), got, c.want)
		}
	}
}
