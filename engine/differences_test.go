package engine_test

import (
	"testing"
	"time"
	"weak"

	"github.com/punctual/punctual/engine"
	"github.com/punctual/punctual/engine/internal/testkit"
)

// These tests keep docs/migrating.md true: each shows one of its differences
// on both sides.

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
