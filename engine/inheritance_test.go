package engine_test

import (
	"context"
	"crypto/fips140"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/punctual/punctual/engine"
)

// labelled reports whether the caller's goroutine has profiler labels. Only a
// profile shows them. Other goroutines that are in this function count too.
//
//go:noinline
func labelled() bool {
	var profile strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
		panic(err)
	}
	for record := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(record, "engine_test.labelled+") && strings.Contains(record, "# labels:") {
			return true
		}
	}
	return false
}

func withLabels(f func()) {
	pprof.Do(context.Background(), pprof.Labels("tenant", "first"), func(context.Context) { f() })
}

func leaveLabels() {
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("left", "behind")))
}

// A trait is state that a goroutine passes on to those it starts.
type trait struct {
	with func(func()) // runs a function with the trait
	has  func() bool
}

var (
	labels     = trait{withLabels, labelled}
	fipsBypass = trait{fips140.WithoutEnforcement, func() bool { return !fips140.Enforced() }}
)

// expectNotInherited makes an engine and arms its timers with the trait, in each
// way that leads to another goroutine of the engine.
func (tr trait) expectNotInherited(t *testing.T, open func() *engine.Engine) {
	t.Helper()
	var e *engine.Engine
	tr.with(func() {
		equal(t, "the trait shows on the caller", tr.has(), true)
		e = open()
	})
	wait, release := gate(t)
	var wg sync.WaitGroup
	check := func() {
		defer wg.Done()
		<-wait // brings in a further worker, and lets the caller leave tr.has
		equal(t, "a callback has the trait", tr.has(), false)
	}
	arm := func(d time.Duration) { wg.Add(1); e.AfterFunc(d, check) }
	tr.with(func() {
		for _, d := range []time.Duration{0, 0, time.Microsecond, 3 * time.Millisecond} {
			arm(d)
		}
	})
	release()
	for i := range 12 { // frequent timers bring in the poller
		awaitGroup(t, &wg, "the callbacks")
		tr.with(func() { arm(time.Duration(i%3) * time.Millisecond) })
	}
	// A callback with the trait arms timers, and ends its goroutine.
	wg.Add(1)
	e.AfterFunc(0, func() {
		tr.with(func() { defer wg.Done(); arm(0); arm(time.Millisecond); runtime.Goexit() })
	})
	awaitGroup(t, &wg, "the callbacks")
}

func (tr trait) expectNotInheritedInAnyPool(t *testing.T) {
	eachPool(t, func(t *testing.T, o engine.Options) {
		bothTimes(t, func(t *testing.T) {
			tr.expectNotInherited(t, func() *engine.Engine { return start(t, o) })
		})
	})
}

func TestCallbacksInheritNoLabels(t *testing.T) { labels.expectNotInheritedInAnyPool(t) }

// enforcingFIPS runs f in a process of its own, under GODEBUG=fips140=only.
func enforcingFIPS(t *testing.T, f func()) { isolated(t, f, "GODEBUG=fips140=only") }

func TestCallbacksInheritNoBypassOfFIPS(t *testing.T) {
	enforcingFIPS(t, func() { fipsBypass.expectNotInheritedInAnyPool(t) })
}

func TestDefaultEngineInheritsNothingFromItsFirstUser(t *testing.T) {
	both := trait{
		func(f func()) { labels.with(func() { fipsBypass.with(f) }) },
		func() bool { return labels.has() || fipsBypass.has() },
	}
	for name, o := range map[string]engine.Options{"elastic": {}, "fixed": {Workers: 2}, "pinned": {Pin: true}} {
		t.Run(name, func(t *testing.T) {
			enforcingFIPS(t, func() {
				both.expectNotInherited(t, func() *engine.Engine {
					equal(t, "Configure", engine.Configure(o), nil)
					engine.AfterFunc(0, idle)
					return engine.Default()
				})
			})
		})
	}
}

func TestLabelsThatACallbackLeavesReachNoOther(t *testing.T) {
	eachPool(t, func(t *testing.T, o engine.Options) {
		bothTimes(t, func(t *testing.T) {
			o.OnPanic = func(any, []byte) { leaveLabels() }
			e := start(t, o)
			var wg sync.WaitGroup
			for _, ending := range []func(){idle, explode, runtime.Goexit} {
				at := time.Now().Add(time.Millisecond)
				for i := range 8 { // half of them in one batch
					wg.Add(1)
					e.AtFunc(at.Add(time.Duration(i%2*i)*100*time.Microsecond), func() {
						defer wg.Done()
						equal(t, "a callback starts with labels", labelled(), false)
						leaveLabels()
						ending()
					})
				}
				awaitGroup(t, &wg, "the callbacks")
			}
		})
	})
}
