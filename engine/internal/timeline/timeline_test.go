package timeline

import (
	"math"
	"testing"
	"testing/synctest"
	"time"
)

func now(l *Line) int64 { return after(l, 0) }

func after(l *Line, d time.Duration) int64 { return l.Read().After(d) }

func TestDeadlinesForATimer(t *testing.T) {
	r := Reading{Now: -50, own: 7} // as in a bubble, on a Line from outside
	for deadline, want := range map[int64]int64{math.MinInt64: 7, -50: 7, -49: 8, 50: 107, math.MaxInt64: math.MaxInt64} {
		if when, now := r.ForTimer(deadline); when != want || now != 7 {
			t.Errorf("%d gave %d, %d; want %d, 7", deadline, when, now, want)
		}
	}
}

func TestReadingAgreesWithTime(t *testing.T) {
	check := func(t *testing.T, l *Line) {
		if before, read, later := l.At(time.Now()), now(l), l.At(time.Now()); read < before || read > later {
			t.Errorf("read %d between %d and %d", read, before, later)
		}
	}
	outside := New()
	check(t, outside)
	synctest.Test(t, func(t *testing.T) {
		inside := New()
		time.Sleep(time.Hour)
		check(t, inside)
		check(t, outside)
	})
}

func TestTimesComeBackAsTheyWentIn(t *testing.T) {
	l := New()
	for _, d := range []time.Duration{-24 * time.Hour, -1, 0, time.Hour} {
		mono := time.Now().Add(d)
		for _, at := range []time.Time{mono, mono.Round(0)} {
			if got := l.At(at); !l.Origin().Add(time.Duration(got)).Equal(at) {
				t.Errorf("%v came back as %v", at, l.Origin().Add(time.Duration(got)))
			}
		}
	}
}

func TestDeadlinesSaturate(t *testing.T) {
	l := New()
	if after(l, math.MaxInt64) != math.MaxInt64 || l.At(time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)) != math.MaxInt64 {
		t.Error("the far future does not saturate")
	}
	if l.At(time.Time{}) != math.MinInt64 {
		t.Error("the zero time does not saturate")
	}
	if before, at := now(l), after(l, math.MinInt64); at < before || at > now(l) {
		t.Errorf("a negative delay gave %d, not now", at)
	}
}

func TestWallClockStepIsFollowed(t *testing.T) {
	l := New()
	l.dated.Store(new(l.origin.Round(0).Add(-time.Hour))) // as if the clock had since been set forward
	before := now(l)
	at := l.At(time.Now().Round(0))
	if lo, hi := before-int64(time.Minute), now(l)+int64(time.Minute); at < lo || at > hi {
		t.Errorf("now by the wall clock is deadline %d, want about %d", at, before)
	}
}
