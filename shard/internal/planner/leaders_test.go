package planner

import (
	"testing"

	"github.com/punctual/punctual/internal/clock"
)

// Each round outlasts its guards, as behind a lock on a very slow machine.
func TestSlowRoundsDoNotPileUp(t *testing.T) {
	p, now := New(Options{}), second
	p.Opened()
	soon := func() Need { return Need{Short: now + guardMost, Long: clock.Never, First: now + guardMost} }
	p.Hasten(soon(), now)
	var underWay []Alarm
	for range 1000 {
		now += 100 * guardMost
		for _, a := range []Alarm{Timer, Watchdog, Backstop} {
			if p.Orders().At[a] <= now && p.Ring(a, now) == Lead {
				underWay = append(underWay, a)
			}
		}
		if n := len(underWay); n == 0 || n > mostLeaders {
			t.Fatalf("%d rounds are under way, want 1 to %d", n, mostLeaders)
		}
		p.Plan(underWay[0], soon(), Work{Fired: 1}, now)
		underWay = underWay[1:]
	}
}
