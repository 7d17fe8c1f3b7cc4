//go:build invariants

package wheel

import (
	"fmt"
	"strings"
	"testing"
)

func TestInvariantsTagCatchesADamagedWheel(t *testing.T) {
	// Each case damages a wheel whose entries share one slot, and uses it.
	for want, misuse := range map[string]func(w *Wheel[int], entries []Entry[int]){
		"knows its position": func(w *Wheel[int], entries []Entry[int]) {
			*entries[0].place() = *entries[1].place()
			w.Collect(Tick, nil, len(entries))
		},
		"but the top one are full": func(w *Wheel[int], entries []Entry[int]) {
			w.slot(0, 1).len++
			w.Remove(&entries[0])
		},
	} {
		t.Run(want, func(t *testing.T) {
			w, entries := new(Wheel[int]), make([]Entry[int], 3)
			for i := range entries {
				w.Add(&entries[i], Tick)
			}
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("panic: %s", got)
				}
			}()
			misuse(w, entries)
		})
	}
}
