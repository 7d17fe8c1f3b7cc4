package heap_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/punctual/punctual/heap"
)

type filed struct {
	e  *heap.Entry[int]
	at int64
}

func TestAgainstSortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var h heap.Heap[int]
		var want []filed
		entries := make([]heap.Entry[int], 80)
		pick := func() *heap.Entry[int] { return &entries[rapid.IntRange(0, len(entries)-1).Draw(t, "entry")] }
		drop := func(e *heap.Entry[int]) bool {
			n := len(want)
			want = slices.DeleteFunc(want, func(f filed) bool { return f.e == e })
			return len(want) < n
		}
		pop := func() {
			var first filed
			if len(want) > 0 {
				first, want = want[0], want[1:]
			}
			if e, at := h.Pop(); (filed{e, at}) != first {
				t.Fatalf("Pop = %p, %d; want %v", e, at, first)
			}
		}
		deadline := rapid.OneOf(rapid.Int64Range(0, 5), rapid.Int64(), rapid.SampledFrom([]int64{math.MinInt64, math.MaxInt64}))
		for range 300 {
			switch op := rapid.IntRange(0, 5).Draw(t, "op"); op {
			case 5:
				pop()
			case 4:
				if e := pick(); h.Remove(e) != drop(e) || h.Contains(e) {
					t.Fatal("Remove disagrees with the model")
				}
			default:
				e, at := pick(), deadline.Draw(t, "at")
				h.Push(e, at)
				drop(e)
				want = append(want, filed{e, at})
				slices.SortStableFunc(want, func(a, b filed) int { return cmp.Compare(a.at, b.at) })
			}
			if h.Len() != len(want) {
				t.Fatalf("Len = %d, want %d", h.Len(), len(want))
			}
		}
		seen := 0
		for e, at := range h.All() {
			if seen++; !slices.Contains(want, filed{e, at}) {
				t.Fatalf("All yields %p at %d, which is not filed", e, at)
			}
		}
		if seen != len(want) {
			t.Fatalf("All yields %d of %d", seen, len(want))
		}
		for range len(want) + 1 {
			pop()
		}
	})
}

func TestEntryOfAnotherHeap(t *testing.T) {
	var a, b heap.Heap[int]
	var inA, inB heap.Entry[int]
	a.Push(&inA, 1)
	b.Push(&inB, 1)
	if b.Remove(&inA) || a.Len() != 1 || b.Len() != 1 {
		t.Error("Remove took an entry of another heap")
	}
	defer func() {
		if recover() == nil {
			t.Error("Push accepted an entry of another heap")
		}
	}()
	b.Push(&inA, 2)
}

func TestMemoryReturns(t *testing.T) {
	live := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	var h heap.Heap[int]
	before := live()
	for i := range 100_000 {
		h.Push(new(heap.Entry[int]), int64(i))
	}
	for h.Len() > 1 {
		h.Pop()
	}
	if kept := live() - before; kept > 256<<10 {
		t.Errorf("a heap of %d entry keeps %d bytes", h.Len(), kept)
	}
	runtime.KeepAlive(&h)
}

func TestAllYieldsOnlyPresentEntriesWhileTheHeapChanges(t *testing.T) {
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 0))
		var h heap.Heap[int]
		entries := make([]heap.Entry[int], 10_000) // enough for the array to shrink as it empties
		push := func() {
			e := &entries[r.IntN(len(entries))]
			e.Value = r.IntN(1000)
			h.Push(e, int64(e.Value))
		}
		for range 2 * len(entries) {
			push()
		}
		steps := 0
		for e, at := range h.All() {
			if steps++; !h.Contains(e) || at != int64(e.Value) || steps > len(entries) {
				t.Fatalf("seed %d, step %d: in the heap: %v; at %d, filed at %d", seed, steps, h.Contains(e), at, e.Value)
			}
			push()
			for range seed * seed {
				h.Pop()
			}
			if steps%2 == 0 {
				h.Remove(e)
			}
		}
		if steps < 100 {
			t.Errorf("seed %d: only %d steps", seed, steps)
		}
	}
}
