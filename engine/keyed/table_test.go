package keyed

import (
	"math/rand/v2"
	"testing"
)

// Poor hashes make the collisions and the wrapping around that real ones seldom do.
func TestTableAgreesWithAMap(t *testing.T) {
	for name, hash := range map[string]func(k int) uint64{
		"all equal":  func(int) uint64 { return 5 },
		"at the end": func(k int) uint64 { return -uint64(k % 7) },
		"spread":     func(k int) uint64 { return uint64(k) * 0x9e3779b97f4a7c15 >> 20 },
	} {
		var tab table[int, int]
		want, random := map[int]*entry[int, int]{}, rand.New(rand.NewPCG(1, 2))
		for step := range 20_000 {
			k, filling := random.IntN(100), step/1000%2 == 0
			e := tab.find(hash(k), k)
			if e != want[k] || tab.count != len(want) {
				t.Fatalf("%s, step %d: key %d gives %p among %d, want %p among %d", name, step, k, e, tab.count, want[k], len(want))
			}
			switch usual := random.IntN(20) > 0; {
			case e == nil && filling == usual:
				want[k] = &entry[int, int]{key: k}
				tab.insert(hash(k), want[k])
			case e != nil && filling != usual:
				delete(want, k)
				tab.remove(hash(k), e)
			}
			if len(tab.slots) > 8*(tab.count+1) {
				t.Fatalf("%s, step %d: %d slots for %d entries", name, step, len(tab.slots), tab.count)
			}
		}
	}
}
