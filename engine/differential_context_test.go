package engine_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// An embedding is the usual wrapper, which package context sees through.
type embedding struct{ context.Context }

// An opaque ends with the context inside it, but hides that context's type, as a
// third party's implementation would. Each child of it needs a goroutine.
type opaque struct{ context.Context }

func (o opaque) Value(key any) any {
	if _, ours := key.(contextKey); ours {
		return o.Context.Value(key)
	}
	return nil
}

// A notifying is an opaque that offers to tell its children when it ends.
type notifying struct{ opaque }

func (n notifying) AfterFunc(f func()) func() bool { return context.AfterFunc(n.Context, f) }

// A member is one context of a family.
type member struct {
	context.Context
	cancel func()
	parent context.Context // whose end it follows, if any
	// lags is set at and below an opaque, where contexts end a moment after their
	// ancestors under package context too.
	lags bool
}

func (m member) state() string {
	return fmt.Sprint(m.Err(), ", ", context.Cause(m), ", ", ready(m.Done()), ", ", m.Value(contextKey(0)))
}

// A family is the tree of contexts that a random program grows.
type family struct {
	clock    clock
	deadline func(n int, s step) time.Time // for the context that step n makes
	members  []member
}

func newFamily(c clock, deadline func(int, step) time.Time) *family {
	return &family{c, deadline, []member{{Context: context.Background(), cancel: idle}}}
}

// target counts from the newest, which makes small targets grow deep chains.
func (f *family) target(s step) member { return f.members[len(f.members)-1-s.Target%len(f.members)] }

var derivations = []string{
	"timeout", "deadline cause", "standard cancel", "value", "deadline", "timeout cause", "standard deadline",
	"detach", "embedding", "opaque", "notifying",
}

// derive adds a context and reports whether s is a call that does so.
func (f *family) derive(n int, s step) bool {
	from := f.target(s)
	parent, cause := from.Context, fmt.Errorf("cause %d", n)
	m := member{cancel: idle, parent: parent, lags: from.lags}
	switch s.Call {
	case "timeout":
		m.Context, m.cancel = f.clock.WithTimeout(parent, time.Until(f.deadline(n, s)))
	case "deadline":
		m.Context, m.cancel = f.clock.WithDeadline(parent, f.deadline(n, s))
	case "timeout cause", "expiring":
		m.Context, m.cancel = f.clock.WithTimeoutCause(parent, time.Until(f.deadline(n, s)), cause)
	case "deadline cause":
		m.Context, m.cancel = f.clock.WithDeadlineCause(parent, f.deadline(n, s), cause)
	case "standard deadline":
		m.Context, m.cancel = context.WithDeadlineCause(parent, f.deadline(n, s), cause)
	case "standard cancel":
		ctx, cancelWith := context.WithCancelCause(parent)
		m.Context, m.cancel = ctx, func() { cancelWith(cause) }
	case "value":
		m.Context = context.WithValue(parent, contextKey(n%3), n)
	case "detach":
		m.Context, m.parent, m.lags = context.WithoutCancel(parent), nil, false
	case "embedding":
		m.Context = embedding{parent}
	case "opaque":
		m.Context, m.lags = opaque{parent}, true
	case "notifying":
		m.Context, m.lags = notifying{opaque{parent}}, true
	default:
		return false
	}
	f.members = append(f.members, m)
	return true
}

// cancel cancels m, and returns the state of the family on the line after that.
func (f *family) cancel(m member) (states []string) {
	m.cancel()
	for _, other := range f.members {
		if !other.lags {
			states = append(states, other.state())
		}
	}
	return states
}

func TestRandomContextTreesMatchContext(t *testing.T) {
	calls := slices.Concat([]string{"cancel", "pass"}, derivations, []string{"cancel", "reach", "look", "look", "watch", "after func"})
	differential(t, waitSubjects, calls, func(c clock, tr *transcript, program []step) {
		// No two contexts have one deadline: which cause wins a tie is a race in
		// the standard library too.
		taken := map[int64]bool{}
		f := newFamily(c, func(_ int, s step) time.Time {
			at := time.Now().Add(max(min(s.Delay, year), -year))
			for taken[at.UnixNano()] {
				at = at.Add(1)
			}
			taken[at.UnixNano()] = true
			return at
		})
		look := func(n int, m member) {
			at, has := m.Deadline()
			tr.add(n, m.state(), at, has, fmt.Sprint(m.Context))
		}
		over := make(chan struct{})
		defer close(over)
		for n, s := range program {
			m := f.target(s)
			switch at, has := m.Deadline(); {
			case f.derive(n, s):
			case s.Call == "cancel":
				tr.add(n, f.cancel(m))
			case s.Call == "pass":
				time.Sleep(pause(s.Delay))
			case s.Call == "reach" && has:
				time.Sleep(time.Until(at) - time.Duration(n%2))
			case s.Call == "look":
				look(n, m)
			case s.Call == "after func":
				context.AfterFunc(m.Context, func() { tr.add(n, "ended", m.state()) })
			case s.Call == "watch":
				go func() {
					select {
					case <-m.Done():
						tr.add(n, "woke", m.state())
					case <-over:
					}
				}()
			}
			tr.settle()
		}
		for i, m := range f.members {
			look(i, m)
			m.cancel()
			tr.settle()
		}
	})
}

// printedDeadline is the part of a context's name that differs from run to run.
var printedDeadline = regexp.MustCompile(`\(\d{4}-[^\]]*\]\)`)

// runOnTheRealClock grows a family in which one context at a time is about to
// expire, while others are derived. All the other deadlines are days away.
func runOnTheRealClock(t *testing.T, c clock, program []step) (events []string) {
	begin := time.Now()
	f := newFamily(c, func(n int, s step) time.Time {
		if s.Call == "expiring" {
			return time.Now().Add(100 * time.Microsecond)
		}
		return begin.Add(time.Duration(1+s.Target)*year + time.Duration(n)*day)
	})
	var expiring context.Context
	settle := func() {
		if expiring != nil {
			awaitEnd(expiring, t)
		}
		for _, m := range f.members {
			if m.lags && m.parent.Err() != nil {
				awaitEnd(m, t)
			}
		}
	}
	for n, s := range program {
		switch {
		case s.Call == "cancel":
			settle()
			events = append(events, f.cancel(f.target(s))...)
			settle()
		case s.Call == "expiring" && expiring != nil:
			settle()
			expiring = nil
		case f.derive(n, s) && s.Call == "expiring":
			expiring = f.members[len(f.members)-1]
		}
	}
	settle()
	for _, m := range f.members {
		at, has := m.Deadline()
		name := printedDeadline.ReplaceAllString(fmt.Sprint(m.Context), "")
		// Package context names a notifying parent by whether it had ended, which is a race here.
		name = strings.Replace(name, "context.stopCtx", "engine_test.notifying", 1)
		events = append(events, fmt.Sprint(m.state(), has, at.Sub(begin).Round(day), name))
	}
	for _, m := range f.members {
		m.cancel()
	}
	return events
}

func TestRandomContextTreesMatchContextOnTheRealClock(t *testing.T) {
	subjects := []subject{waitSubjects[0], waitSubjects[1], waitSubjects[len(waitSubjects)-2]}
	clocks := map[string]clock{}
	for _, s := range subjects {
		clocks[s.name] = s.open(t)
	}
	calls := slices.Concat([]string{"cancel", "expiring"}, derivations)
	rapid.Check(t, func(rt *rapid.T) {
		program := programs(calls).Draw(rt, "program")
		compare(rt, subjects, func(s subject) []string { return runOnTheRealClock(t, clocks[s.name], program) })
	})
}
