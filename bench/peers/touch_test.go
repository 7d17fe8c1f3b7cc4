package main

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jellydator/ttlcache/v3"

	"github.com/punctual/punctual/engine/keyed"
)

const ttl = time.Hour

// A cache is filled with keys, each with its index as the value. It returns a
// function that finds a key's value and renews its time to live.
type cache func(b *testing.B, keys []string) (hit func(key string) (int, bool))

func keyedCache(b *testing.B, keys []string) func(string) (int, bool) {
	timers, err := keyed.New(func(string, int) {}, keyed.Options{})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { timers.Close() })
	for i, key := range keys {
		if _, _, err := timers.Set(key, i, ttl); err != nil {
			b.Fatal(err)
		}
	}
	return func(key string) (int, bool) { return timers.Touch(key, ttl) }
}

// ttlCache renews on every Get, which is ttlcache's default. Its goroutine for
// expiry is not started: no key expires here, so that could only slow it down.
func ttlCache(_ *testing.B, keys []string) func(string) (int, bool) {
	c := ttlcache.New(ttlcache.WithTTL[string, int](ttl))
	for i, key := range keys {
		c.Set(key, i, ttlcache.DefaultTTL)
	}
	return func(key string) (int, bool) {
		if item := c.Get(key); item != nil {
			return item.Value(), true
		}
		return 0, false
	}
}

// BenchmarkTouch hits random keys from one goroutine for each processor. Run it
// with -cpu 1 for a cache that is not contended.
func BenchmarkTouch(b *testing.B) {
	for _, size := range []int{100, 10_000, 1_000_000} {
		keys := make([]string, size)
		for i := range keys {
			keys[i] = fmt.Sprintf("session-%08d", i)
		}
		run := func(peer string, fill cache) {
			var hit func(string) (int, bool)
			parent := b // outlives the rounds that find b.N, so the cache is filled once
			b.Run(fmt.Sprintf("keys=%d/peer=%s", size, peer), func(b *testing.B) {
				if hit == nil {
					hit = fill(parent, keys)
				}
				b.ReportAllocs()
				b.ResetTimer()
				b.RunParallel(func(pb *testing.PB) {
					random := rand.NewPCG(rand.Uint64(), 0)
					for pb.Next() {
						i := int(random.Uint64() >> 32 * uint64(size) >> 32) // cheaper than rand.N
						if v, ok := hit(keys[i]); !ok || v != i {
							b.Errorf("key %d gave %d, %v", i, v, ok)
							return
						}
					}
				})
			})
		}
		run("ttlcache", ttlCache)
		run("keyed", keyedCache)
	}
}
