package retry

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

const (
	defaultAttempts = 10
	defaultFirst    = time.Second
	defaultMax      = time.Hour
	defaultFactor   = 2
)

// Policy is exponential backoff. The zero value makes 10 attempts, and waits up
// to 1 s, 2 s, 4 s and so on between them. Any goroutine may call any method.
type Policy struct {
	// Attempts is the number of attempts in all, the first included. 0 means 10.
	Attempts int
	// First is the wait after the first failure. 0 means 1 s, or Max if that is
	// shorter.
	First time.Duration
	// Max is the longest wait. 0 means an hour, or First if that is longer.
	Max time.Duration
	// Factor multiplies the wait after each further failure. It is at least 1,
	// and 0 means 2.
	Factor float64
	// NoJitter makes the waits exact. By default each is drawn evenly from its
	// upper half, so that work which failed together does not return together.
	NoJitter bool
}

// Check returns an error that names the first bad field, or nil. For a policy
// that fails it, the results of the other methods mean nothing.
func (p Policy) Check() error {
	switch {
	case p.Attempts < 0:
		return fmt.Errorf("retry: Policy.Attempts is %d, but must be positive, or 0 for %d", p.Attempts, defaultAttempts)
	case p.First < 0:
		return fmt.Errorf("retry: Policy.First is %v, but must be positive, or 0 for %v", p.First, defaultFirst)
	case p.Max < 0:
		return fmt.Errorf("retry: Policy.Max is %v, but must be positive, or 0 for an hour", p.Max)
	case p.Max != 0 && p.Max < p.First:
		return fmt.Errorf("retry: Policy.Max is %v, but must be at least Policy.First, which is %v", p.Max, p.First)
	case math.IsNaN(p.Factor), p.Factor != 0 && p.Factor < 1:
		return fmt.Errorf("retry: Policy.Factor is %v, but must be at least 1, or 0 for %d", p.Factor, defaultFactor)
	}
	return nil
}

// Wait returns the wait after that many failures: First × Factor^(failures-1),
// capped at Max, and then jittered. Failures below 1 count as 1. It never
// overflows, takes O(1) and allocates nothing.
func (p Policy) Wait(failures int) time.Duration {
	wait := max(p.backoff(max(failures, 1)), 0)
	if p.NoJitter {
		return wait
	}
	return wait - rand.N(wait/2+1)
}

// backoff is Wait before jitter.
func (p Policy) backoff(failures int) time.Duration {
	first := cmp.Or(p.First, defaultFirst)
	longest := cmp.Or(p.Max, max(defaultMax, first))
	scale := math.Pow(cmp.Or(p.Factor, defaultFactor), float64(failures-1))
	if scale == 1 { // a float64 would round a First of over 104 days
		return min(first, longest)
	}
	// Compared as floats, because converting one that is too large is undefined.
	if wait := math.Round(float64(first) * scale); wait < float64(longest) {
		return time.Duration(wait)
	}
	return longest
}

// Next says whether to try again after that many failures, the last of them with
// err, and how long to wait first. It returns 0 and false once the attempts are
// used up, or if err is marked by [Permanent]. Otherwise the wait is that of
// [After], if err is marked by it, or that of [Policy.Wait].
//
// Call it only after a failure: a nil err is one without a mark, not a success.
func (p Policy) Next(failures int, err error) (wait time.Duration, again bool) {
	if max(failures, 1) >= cmp.Or(p.Attempts, defaultAttempts) {
		return 0, false
	}
	if _, found := findMark[*permanentError](err); found {
		return 0, false
	}
	if mark, found := findMark[*afterError](err); found {
		return mark.wait, true
	}
	return p.Wait(failures), true
}
