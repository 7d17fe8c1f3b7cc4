package retry_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/punctual/punctual/engine/internal/testkit"
	"github.com/punctual/punctual/engine/retry"
)

const (
	s       = time.Second
	forever = time.Duration(math.MaxInt64)
)

func TestWait(t *testing.T) {
	for name, c := range map[string]struct {
		policy retry.Policy
		want   map[int]time.Duration
	}{
		"defaults":         {retry.Policy{}, map[int]time.Duration{1: s, 2: 2 * s, 12: 2048 * s, 13: time.Hour, math.MaxInt: time.Hour}},
		"below one":        {retry.Policy{}, map[int]time.Duration{0: s, -1: s, math.MinInt: s}},
		"long First":       {retry.Policy{First: 2 * time.Hour}, map[int]time.Duration{1: 2 * time.Hour, 5: 2 * time.Hour}},
		"short Max":        {retry.Policy{Max: s / 10}, map[int]time.Duration{1: s / 10, 2: s / 10}},
		"fraction":         {retry.Policy{Factor: 1.1}, map[int]time.Duration{2: 1100 * time.Millisecond, 3: 1210 * time.Millisecond}},
		"constant":         {retry.Policy{First: forever - 1, Factor: 1}, map[int]time.Duration{1: forever - 1, math.MaxInt: forever - 1}},
		"largest Max":      {retry.Policy{First: 1, Max: forever}, map[int]time.Duration{63: 1 << 62, 64: forever, 5000: forever}},
		"unbounded Factor": {retry.Policy{Factor: math.Inf(1)}, map[int]time.Duration{1: s, 2: time.Hour}},
	} {
		c.policy.NoJitter = true
		testkit.Equal(t, name, c.policy.Check(), nil)
		for failures, want := range c.want {
			testkit.Equal(t, fmt.Sprint(name, ", failure ", failures), c.policy.Wait(failures), want)
		}
	}
}

func TestJitterIsEvenOverTheUpperHalfOfTheCappedWait(t *testing.T) {
	var tenths [10]int
	for range 10_000 {
		tenths[(retry.Policy{Max: 10 * s}.Wait(50)-1)/s]++
	}
	for i, n := range tenths {
		// 400 is ten standard deviations. Exactly 5 s may fall in tenth 4.
		if i < 5 && n > 1 || i >= 5 && (n < 1600 || n > 2400) {
			t.Fatalf("waits by tenth of Max: %v", tenths)
		}
	}
}

func TestWaitsOfRandomPoliciesRiseAndStayInBounds(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		a, b := time.Duration(r.Int64()>>r.IntN(63)|1), time.Duration(r.Int64()>>r.IntN(63)|1)
		jittered := retry.Policy{First: min(a, b), Max: max(a, b), Factor: 1 + r.ExpFloat64()}
		exact, last := jittered, jittered.First
		exact.NoJitter = true
		for failures := 1; failures < 1<<20; failures += 1 + failures/2 {
			w, j := exact.Wait(failures), jittered.Wait(failures)
			if w < last || w > exact.Max || j < w-w/2 || j > w {
				t.Fatalf("%+v, failure %d: %d after %d, jittered %d", exact, failures, w, last, j)
			}
			last = w
		}
	}
}

func TestCheckNamesTheField(t *testing.T) {
	for field, policies := range map[string][]retry.Policy{
		"Attempts": {{Attempts: -1}},
		"First":    {{First: -1}},
		"Max":      {{Max: -1}, {First: 2 * s, Max: s}},
		"Factor":   {{Factor: -2}, {Factor: 0.5}, {Factor: math.NaN()}, {Factor: math.Inf(-1)}},
	} {
		for _, p := range policies {
			testkit.Names(t, p.Check(), "Policy."+field+" is")
			if w := p.Wait(2); w < 0 {
				t.Errorf("%+v waits %v", p, w)
			}
		}
	}
}

func TestNext(t *testing.T) {
	wrap := func(err error) error { return errors.Join(io.ErrClosedPipe, fmt.Errorf("send: %w", err)) }
	exact := retry.Policy{NoJitter: true}
	for name, c := range map[string]struct {
		policy   retry.Policy
		failures int
		err      error
		wait     time.Duration
		again    bool
	}{
		"ninth":                  {exact, 9, io.EOF, 256 * s, true},
		"tenth":                  {exact, 10, io.EOF, 0, false},
		"no error":               {exact, 1, nil, s, true},
		"nil pointer":            {exact, 1, (*fs.PathError)(nil), s, true},
		"After a nil pointer":    {exact, 1, retry.After(3*s, (*fs.PathError)(nil)), 3 * s, true},
		"one attempt":            {retry.Policy{Attempts: 1}, 0, io.EOF, 0, false},
		"Permanent":              {exact, 1, wrap(retry.Permanent(io.EOF)), 0, false},
		"After, past Max":        {retry.Policy{Max: s}, 1, wrap(retry.After(time.Hour, io.EOF)), time.Hour, true},
		"After, negative":        {exact, 1, retry.After(-s, io.EOF), 0, true},
		"After counts":           {exact, 10, retry.After(s, io.EOF), 0, false},
		"After around After":     {exact, 1, retry.After(3*s, retry.After(5*s, io.EOF)), 3 * s, true},
		"After around Permanent": {exact, 1, retry.After(s, retry.Permanent(io.EOF)), 0, false},
		"Permanent around After": {exact, 1, retry.Permanent(retry.After(s, io.EOF)), 0, false},
	} {
		if wait, again := c.policy.Next(c.failures, c.err); wait != c.wait || again != c.again {
			t.Errorf("%s: got %v, %v, want %v, %v", name, wait, again, c.wait, c.again)
		}
	}
}

func TestMarksKeepTheError(t *testing.T) {
	testkit.Equal(t, "Permanent(nil)", retry.Permanent(nil), nil)
	testkit.Equal(t, "After(nil)", retry.After(s, nil), nil)
	for _, err := range []error{retry.Permanent(io.EOF), retry.After(s, io.EOF)} {
		testkit.Equal(t, "errors.Is", errors.Is(err, io.EOF), true)
		testkit.Equal(t, "text", err.Error(), io.EOF.Error())
	}
}

func TestNextAllocatesNothing(t *testing.T) {
	testkit.Equal(t, "allocations", testing.AllocsPerRun(100, func() { retry.Policy{}.Next(3, io.EOF) }), 0)
}

func ExamplePolicy_Next() {
	p := retry.Policy{Attempts: 3, First: time.Second, NoJitter: true}
	busy := errors.New("busy")
	fmt.Println(p.Next(2, busy))
	fmt.Println(p.Next(2, retry.After(time.Minute, busy)))
	fmt.Println(p.Next(2, retry.Permanent(busy)))
	fmt.Println(p.Next(3, busy))
	// Output:
	// 2s true
	// 1m0s true
	// 0s false
	// 0s false
}
