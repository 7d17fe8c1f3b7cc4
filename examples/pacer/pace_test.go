package main

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"
)

// senders send five messages, one a second.
var senders = map[string]func(context.Context, func() error) error{
	"ticker": func(ctx context.Context, send func() error) error { return sendOnTicks(ctx, time.Second, 5, send) },
	"limiter": func(ctx context.Context, send func() error) error {
		return sendWithin(ctx, rate.NewLimiter(1, 2), 5, send)
	},
}

func TestRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out, conn strings.Builder
		err := run(t.Context(), &out, &conn)
		// The limiter's first burst leaves at once.
		want := "wanted: 4000 messages a second\nticker: 4000 messages a second\nlimiter: 4004 messages a second\n"
		if sent := strings.Count(conn.String(), "ping"); err != nil || out.String() != want || sent != 2*messages {
			t.Errorf("sent %d, with error %v, and printed:\n%s", sent, err, &out)
		}
	})
}

func TestPaceAfterASlowSend(t *testing.T) {
	for name, want := range map[string][]float64{"ticker": {1, 2, 5.5, 6, 7}, "limiter": {0, 0, 3.5, 3.5, 4.5}} {
		synctest.Test(t, func(t *testing.T) {
			var got []float64
			start := time.Now()
			err := senders[name](t.Context(), func() error {
				if got = append(got, time.Since(start).Seconds()); len(got) == 2 {
					time.Sleep(3500 * time.Millisecond)
				}
				return nil
			})
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%s sent at %v, with error %v; want %v", name, got, err, want)
			}
		})
	}
}

func TestSendersStop(t *testing.T) {
	for name, sender := range senders {
		synctest.Test(t, func(t *testing.T) {
			if err := sender(t.Context(), func() error { return io.ErrClosedPipe }); !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("%s: a failed send gave %v", name, err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
			defer cancel()
			start := time.Now()
			err := sender(ctx, func() error { return nil })
			if took := time.Since(start); !errors.Is(err, context.DeadlineExceeded) || took != 1500*time.Millisecond {
				t.Errorf("%s: a timeout gave %v after %v", name, err, took)
			}
		})
	}
}

func TestWaitThatFailsKeepsNoTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := rate.NewLimiter(1, 1)
		limiter.Allow()
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		if err := wait(ctx, limiter); err == nil || limiter.Tokens() != 0.5 {
			t.Errorf("got error %v, and %v tokens are left", err, limiter.Tokens())
		}
		if err := wait(t.Context(), rate.NewLimiter(1, 0)); err == nil {
			t.Error("a burst of 0 is no error")
		}
	})
}
