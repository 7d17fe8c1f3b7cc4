package engine_test

import (
	"context"
	"fmt"
	"go/version"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/internal/testkit"
)

// These tests keep docs/migrating.md true: each shows one of its differences
// on both sides. The one of descriptors is in system_linux_test.go.

func TestDifferenceDroppedTimerStaysUntilItFires(t *testing.T) {
	collected(t, "a dropped time.Timer", weak.Make(time.NewTimer(time.Hour)))

	e := start(t, engine.Options{})
	dropped := weak.Make(e.NewTimer(time.Hour))
	testkit.LiveHeap()
	equal(t, "Pending after a collection", e.Stats().Pending, 1)
	dropped.Value().Reset(time.Millisecond)
	collected(t, "a dropped timer that has fired", dropped)
}

func TestDifferenceChannelShowsItsBuffer(t *testing.T) {
	standard, ours := time.NewTimer(0), start(t, engine.Options{}).NewTimer(0)
	equal(t, "len and cap of time's", [2]int{len(standard.C), cap(standard.C)}, [2]int{0, 0})
	equal(t, "len and cap of ours", [2]int{len(ours.C), cap(ours.C)}, [2]int{1, 1})
}

func TestDifferenceNilCallbackPanicsAtTheCall(t *testing.T) {
	equal(t, "time panicked", recovered(func() { time.AfterFunc(time.Hour, nil).Stop() }) != nil, false)
	equal(t, "engine panicked", recovered(func() { engine.AfterFunc(time.Hour, nil).Stop() }) != nil, true)
}

func TestDifferenceUnreadTickerKeepsFiring(t *testing.T) {
	bubble(t, func(t *testing.T) {
		e := start(t, engine.Options{})
		defer e.NewTicker(time.Second).Stop()
		pass(100 * time.Second)
		equal(t, "a wake-up for each tick", e.Stats().Wakeups >= 100, true)
	})
}

func TestDifferenceChannelGetsTheTimeOfFiring(t *testing.T) {
	const late = 20 * time.Millisecond
	// A stall while a timer is made moves its deadline, hence the retries.
	eventually(t, "time to send the planned time to a late reader", func() bool {
		planned, tm := time.Now().Add(time.Millisecond), time.NewTimer(time.Millisecond)
		time.Sleep(late)
		return (<-tm.C).Sub(planned) < late/2
	})
	e := start(t, engine.Options{Slack: late})
	eventually(t, "the engine to send the time of a late firing", func() bool {
		planned, tm := time.Now().Add(time.Millisecond), e.NewTimer(time.Millisecond)
		return (<-tm.C).Sub(planned) > late/2
	})
}

func TestDifferencePollJustAfterTheDeadlineMayFindNothing(t *testing.T) {
	defer oneProcessor()()
	e := start(t, engine.Options{})
	eventually(t, "a poll that finds nothing", func() bool {
		ours, standard := e.NewTimer(time.Millisecond), time.NewTimer(time.Millisecond)
		for begin := time.Now(); time.Since(begin) <= time.Millisecond; {
			continue // holds the one processor
		}
		equal(t, "time's value is there", ready(standard.C), true)
		return !ready(ours.C)
	})
}

func TestDifferenceAsyncTimerChanHasNoEffect(t *testing.T) {
	if version.Compare(version.Lang(runtime.Version()), "go1.26") != 0 {
		t.Skip("only Go 1.26 is known to have the setting")
	}
	isolated(t, func() {
		standard, ours := time.NewTimer(0), engine.NewTimer(0)
		eventually(t, "time's value", func() bool { return len(standard.C) == 1 })
		equal(t, "Stop, and a stale value, of time's", [2]bool{standard.Stop(), ready(standard.C)}, [2]bool{false, true})
		equal(t, "Stop, and a stale value, of ours", [2]bool{ours.Stop(), ready(ours.C)}, [2]bool{true, false})
	}, "GODEBUG=asynctimerchan=1")
}

func TestDifferencePanicsAreWordedDifferently(t *testing.T) {
	standard, ours := fmt.Sprint(recovered(func() { time.NewTicker(0) })), fmt.Sprint(recovered(func() { engine.NewTicker(0) }))
	equal(t, "both name the interval", strings.Contains(standard, "interval") && strings.Contains(ours, "interval"), true)
	equal(t, "the same words", standard == ours, false)
}

func TestDifferenceCallbacksShareAGoroutine(t *testing.T) {
	// The second callback reports whether it finds a setting that the first has left.
	inherits := func(c clock) bool {
		found := make(chan bool)
		c.AfterFunc(0, func() { found <- debug.SetPanicOnFault(true) })
		await(t, found, "the first callback")
		c.AfterFunc(0, func() { found <- debug.SetPanicOnFault(false) })
		return await(t, found, "the second callback")
	}
	equal(t, "under time", inherits(standardClock(t)), false)
	equal(t, "under the engine", inherits(clockOf(start(t, serial))), true)
}

func TestDifferenceVetMissesADiscardedCancel(t *testing.T) {
	report := vet(t, "uncancelled")
	if strings.Count(report, "not discarded") != 1 || !strings.Contains(report, "context.WithTimeout") {
		t.Errorf("go vet: %s", report)
	}
}

func TestDifferenceContextKeepsItsTimerWhenItsParentEnds(t *testing.T) {
	e := start(t, engine.Options{})
	parent, cancelParent := context.WithCancel(t.Context())
	_, cancel := e.WithTimeout(parent, time.Hour)
	cancelParent()
	equal(t, "Pending", e.Stats().Pending, 1)
	cancel()
	equal(t, "Pending after its own cancel", e.Stats().Pending, 0)
}

func TestDifferenceOutsideTimerCannotBeResetInABubble(t *testing.T) {
	standard, ours := time.AfterFunc(day, idle), engine.AfterFunc(day, idle)
	defer standard.Stop()
	defer ours.Stop()
	bubble(t, func(t *testing.T) {
		equal(t, "time panicked", recovered(func() { standard.Reset(time.Hour) }) != nil, false)
		equal(t, "engine panicked", recovered(func() { ours.Reset(time.Hour) }) != nil, true)
	})
}
