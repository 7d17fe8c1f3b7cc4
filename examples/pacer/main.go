// Pacer sends messages at an even pace in two ways: on the ticks of an engine
// ticker, and within a golang.org/x/time/rate limiter with engine.SleepUntil.
// It prints the rate that each reached. Run it with `go run .` in this folder.
//
// It is a module of its own, so that users of the library do not inherit x/time.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"golang.org/x/time/rate"
)

const (
	period   = 250 * time.Microsecond
	messages = 4000
	// burst lets a sender that wakes late make up the time. With 1, any lateness
	// beyond a period would be lost.
	burst = 4
)

func main() {
	if err := run(context.Background(), os.Stdout, io.Discard); err != nil {
		log.Fatal(err)
	}
}

// run sends the messages to conn in each way, and writes the rates to out.
func run(ctx context.Context, out, conn io.Writer) error {
	send := func() error {
		_, err := io.WriteString(conn, "ping\n")
		return err
	}
	report := func(name string, start time.Time) {
		fmt.Fprintf(out, "%s: %.0f messages a second\n", name, messages/time.Since(start).Seconds())
	}
	fmt.Fprintf(out, "wanted: %d messages a second\n", time.Second/period)

	start := time.Now()
	if err := sendOnTicks(ctx, period, messages, send); err != nil {
		return err
	}
	report("ticker", start)

	start = time.Now()
	if err := sendWithin(ctx, rate.NewLimiter(rate.Every(period), burst), messages, send); err != nil {
		return err
	}
	report("limiter", start)
	return nil
}
