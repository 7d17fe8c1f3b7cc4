//go:build invariants

package heap

import (
	"fmt"
	"strings"
	"testing"
)

func TestInvariantsTagCatchesADamagedHeap(t *testing.T) {
	// In a heap of 21 entries, the next Push goes below index 5, which is below index 1.
	push := func(h *Heap[int]) { h.Push(new(Entry[int]), 100) }
	for want, c := range map[string]struct{ damage, use func(*Heap[int]) }{
		"comes after its parent": {func(h *Heap[int]) { h.items[1].at = 50 }, push},
		"knows its position":     {func(h *Heap[int]) { *h.items[5].entry.index() = 9 }, push},
		"comes before its children": {
			func(h *Heap[int]) { h.items[2].at = -9 },
			func(h *Heap[int]) { h.Push(h.items[1].entry, -1) }, // it rises to the root
		},
	} {
		t.Run(want, func(t *testing.T) {
			var h Heap[int]
			for at := range int64(21) {
				h.Push(new(Entry[int]), at)
			}
			c.damage(&h)
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("panic: %s", got)
				}
			}()
			c.use(&h)
		})
	}
}
