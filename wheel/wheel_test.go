package wheel

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"pgregory.net/rapid"
)

type fataler interface{ Fatalf(string, ...any) }

// drain collects all that is due, limit at a time.
func drain(t fataler, w *Wheel[int], now int64, limit int) (due []*Entry[int]) {
	for calls := 0; ; calls++ {
		before := len(due)
		if due = w.Collect(now, due, limit); len(due)-before > limit {
			t.Fatalf("Collect returned %d with a limit of %d", len(due)-before, limit)
		}
		if next, ok := w.Next(); !ok || next > now {
			return due
		}
		if calls > 1_000_000 {
			t.Fatalf("Collect makes no progress at %d", now)
		}
	}
}

func add(a, b int64) int64 { return int64(min(uint64(a)+uint64(b), math.MaxInt64)) }

func TestAgainstSortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := new(Wheel[int])
		var want []*Entry[int] // sorted before use
		deadline := map[*Entry[int]]int64{}
		now := int64(0)
		span := func() int64 { return rapid.Int64Range(0, 1<<rapid.IntRange(0, 62).Draw(t, "bits")).Draw(t, "span") }
		pick := func() int {
			if len(want) == 0 {
				t.Skip()
			}
			return rapid.IntRange(0, len(want)-1).Draw(t, "entry")
		}
		file := func(e *Entry[int], at int64) {
			deadline[e] = at
			if wake := w.Add(e, at); wake > at {
				t.Fatalf("Add(%d) asks to wake at %d", at, wake)
			}
		}
		collect := func() {
			slices.SortFunc(want, func(a, b *Entry[int]) int { return int(min(max(deadline[a]-deadline[b], -1), 1)) })
			due := drain(t, w, now, rapid.IntRange(1, 600).Draw(t, "limit"))
			for i, e := range due {
				if at, ok := deadline[e]; !ok || at > now || at/Tick != deadline[want[i]]/Tick {
					t.Fatalf("at %d, entry %d is due %d (filed: %v); want the tick of %d", now, i, at, ok, deadline[want[i]])
				}
			}
			for _, e := range due {
				delete(deadline, e)
			}
			if want = want[len(due):]; len(want) > 0 && deadline[want[0]] <= now || len(want) != len(deadline) {
				t.Fatalf("at %d an entry was left behind or doubled", now)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				from, spread := add(now, span()), span()+1
				r := rand.New(rand.NewPCG(uint64(from), 1))
				for range rapid.SampledFrom([]int{1, 1, 3, 70, 700}).Draw(t, "count") {
					want = append(want, new(Entry[int]))
					file(want[len(want)-1], add(from, r.Int64N(spread)))
				}
			},
			"move": func(*rapid.T) { file(want[pick()], add(now, span())) },
			"postpone": func(*rapid.T) {
				e := want[pick()]
				deadline[e] = add(deadline[e], span())
				e.links.When = deadline[e]
			},
			"remove": func(t *rapid.T) {
				i := pick()
				if !w.Remove(want[i]) || w.Remove(want[i]) {
					t.Fatal("Remove did not succeed exactly once")
				}
				delete(deadline, want[i])
				want = slices.Delete(want, i, i+1)
			},
			"jump": func(*rapid.T) { now = add(now, span()); collect() },
			"wake": func(*rapid.T) {
				if next, ok := w.Next(); ok {
					now = max(now, next)
				}
				collect()
			},
			"": func(t *rapid.T) {
				next, ok := w.Next()
				if w.Len() != len(want) || ok != (len(want) > 0) {
					t.Fatalf("Len = %d, Next is %v; want %d entries", w.Len(), ok, len(want))
				}
				earliest, some := w.Earliest()
				if some != ok || earliest < next {
					t.Fatalf("Earliest = %d, %v; but Next = %d, %v", earliest, some, next, ok)
				}
				seen := 0
				for e := range w.All() {
					if seen++; deadline[e] < earliest {
						t.Fatalf("Earliest = %d, after the deadline %d", earliest, deadline[e])
					}
				}
				if seen != len(want) {
					t.Fatalf("All yields %d of %d", seen, len(want))
				}
			},
		})
	})
}

func TestEveryBoundary(t *testing.T) {
	for _, origin := range []int64{0, Tick - 1, 127*Tick + 5, 1<<44 - 1} {
		w := new(Wheel[int])
		w.Collect(origin, nil, 1)
		var want []int64
		for level := range uint(levels) {
			for n := range int64(ring + 2) {
				if number := origin/start(level, 1) + n + 1; number <= math.MaxInt64/start(level, 1) {
					at := start(level, number)
					want = append(want, at-1, at, at+1)
				}
			}
		}
		want = append(want, math.MaxInt64)
		for _, at := range want {
			w.Add(new(Entry[int]), at)
		}
		slices.Sort(want)
		var got []int64
		for now, ok := w.Next(); ok; now, ok = w.Next() {
			for range drain(t, w, now, 7) {
				got = append(got, now)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("from %d, entries did not leave at their deadlines", origin)
		}
	}
}

func TestPastDeadlinesAreDue(t *testing.T) {
	w := new(Wheel[int])
	w.Collect(1e9, nil, 1)
	for _, at := range []int64{math.MinInt64, -1, 0, 5e8, 1e9} {
		w.Add(new(Entry[int]), at)
	}
	if n := len(drain(t, w, 0, 10)); n != 3 {
		t.Errorf("%d due when time runs backwards, want 3", n)
	}
	if n := len(drain(t, w, 1e9, 10)); n != 2 {
		t.Errorf("%d due, want 2", n)
	}
}

func TestCrowdMovesEarlyInSteps(t *testing.T) {
	const n, at = 100_000, int64(3600e9)
	w := new(Wheel[int])
	wake := at
	for range n {
		wake = min(wake, w.Add(new(Entry[int]), at))
	}
	if next, _ := w.Next(); next != wake {
		t.Fatalf("Add asks for %d, Next for %d", wake, next)
	}
	levelSum := func() (sum int) {
		for i := range w.slots {
			sum += i / ring * int(w.slots[i].len)
		}
		return sum
	}
	for now, _ := w.Next(); now < at; now, _ = w.Next() {
		before := levelSum()
		if due := w.Collect(now, nil, n); len(due) > 0 {
			t.Fatal("early")
		}
		if moved := before - levelSum(); moved == 0 || moved > step*2 {
			t.Fatalf("a call moved entries down %d levels in all", moved)
		}
	}
	if left := levelSum(); left > crowd*levels {
		t.Errorf("%d moves are left for the deadline", left)
	}
}

func TestLoneEntryNeedsOneWakeUp(t *testing.T) {
	w := new(Wheel[int])
	const at = 86400e9 + 1
	w.Add(new(Entry[int]), at)
	if next, _ := w.Next(); next != at || len(w.Collect(next, nil, 1)) != 1 {
		t.Errorf("Next = %d, want %d and the entry in one call", next, int64(at))
	}
}

func TestEntryOfAnotherWheel(t *testing.T) {
	a, b := new(Wheel[int]), new(Wheel[int])
	var inA, inB Entry[int]
	a.Add(&inA, 1)
	b.Add(&inB, 1)
	if b.Remove(&inA) || b.Len() != 1 {
		t.Error("Remove took an entry of another wheel")
	}
	defer func() {
		if recover() == nil {
			t.Error("Add accepted an entry of another wheel")
		}
	}()
	b.Add(&inA, 2)
}

func TestMemoryReturns(t *testing.T) {
	if size := unsafe.Sizeof(page[int]{}); size > 512 {
		t.Errorf("a page is %d bytes", size)
	}
	live := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	w := new(Wheel[int])
	entries := make([]Entry[int], 500_000)
	before := live()
	for i := range entries {
		w.Add(&entries[i], int64(i)*1e6)
	}
	for i := range entries {
		w.Remove(&entries[i])
	}
	if kept := live() - before; kept > 512<<10 {
		t.Errorf("an empty wheel keeps %d bytes", kept)
	}
	runtime.KeepAlive(w)
	runtime.KeepAlive(entries)
}

func TestEarliestLeavesOutTheRefiling(t *testing.T) {
	w := new(Wheel[int])
	if at, ok := w.Earliest(); ok || at != math.MaxInt64 {
		t.Errorf("Earliest of an empty wheel = %d, %v", at, ok)
	}
	const first = 1<<40 + 12345
	for i := range int64(crowd) {
		w.Add(new(Entry[int]), first+i)
	}
	next, _ := w.Next()
	if at, ok := w.Earliest(); !ok || at != first || next >= first {
		t.Errorf("Earliest = %d, %v and Next = %d; want %d and sooner", at, ok, next, int64(first))
	}
}

func TestAllYieldsOnlyPresentEntriesWhileTheWheelChanges(t *testing.T) {
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 0))
		w, now := new(Wheel[int]), int64(0)
		entries := make([]Entry[int], 2*spares*pageSize) // enough for pages to be freed as it empties
		file := func(e *Entry[int]) { w.Add(e, now+r.Int64N(1<<32)) }
		for i := range entries {
			file(&entries[i])
		}
		steps := 0
		for e := range w.All() {
			if p, _ := w.store.find(e); p == nil || steps > 4*len(entries) {
				t.Fatalf("seed %d, step %d: in the wheel: %v", seed, steps, p != nil)
			}
			if steps++; steps%2 == 0 {
				w.Remove(e)
			}
			file(&entries[r.IntN(len(entries))])
			now += int64(seed) << 20
			drain(t, w, now, 100)
		}
		if steps < 100 {
			t.Errorf("seed %d: only %d steps", seed, steps)
		}
	}
}
