package keyed_test

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	kit "github.com/punctual/punctual/engine/internal/testkit"
	"github.com/punctual/punctual/engine/keyed"
)

func TestEveryValueHasOneOutcome(t *testing.T) {
	const clients, each = 4, 10_000
	type value struct {
		id, key int
		at      time.Time
	}
	// Few keys make calls collide, and many make the map resize under Close.
	for _, c := range []struct{ keys, maxKeys int }{{8, 0}, {64, 20}, {20_000, 0}} {
		var outcomes [clients * each]atomic.Int32
		s := kit.Must(keyed.New(func(k int, v value) {
			outcomes[v.id].Add(1)
			if k != v.key || time.Now().Before(v.at) {
				t.Errorf("key %d expired with %+v at %v", k, v, time.Now())
			}
		}, keyed.Options{MaxKeys: c.maxKeys}))
		var wg sync.WaitGroup
		for client := range clients {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(uint64(c.keys), uint64(client)))
				for i := range each {
					v := value{client*each + i, random.IntN(c.keys), time.Now().Add(time.Duration(random.IntN(c.keys * 2000)))}
					switch old, replaced, err := s.SetAt(v.key, v, v.at); {
					case err != nil:
						outcomes[v.id].Add(1)
					case replaced:
						outcomes[old.id].Add(1)
					}
					k := random.IntN(c.keys)
					if got, _, ok := s.Get(k); ok && got.key != k {
						t.Errorf("Get(%d) gave %+v", k, got)
					}
					if i%3 == 0 {
						if old, ok := s.Cancel(k); ok {
							outcomes[old.id].Add(1)
						}
						runtime.Gosched()
					}
					if client < 2 && i == each*9/10 {
						left := s.Close()
						for _, e := range left {
							outcomes[e.Value.id].Add(1)
						}
						if c.maxKeys > 0 && len(left) > c.maxKeys {
							t.Errorf("Close returned %d keys, past MaxKeys", len(left))
						}
					}
				}
			})
		}
		wg.Wait()
		kit.Equal(t, "Wait", s.Wait(t.Context()), nil)
		for id := range outcomes {
			if n := outcomes[id].Load(); n != 1 {
				t.Fatalf("%+v: value %d had %d outcomes", c, id, n)
			}
		}
	}
}
