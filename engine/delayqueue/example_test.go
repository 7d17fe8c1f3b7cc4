package delayqueue_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/punctual/punctual/engine/delayqueue"
)

// A worker probes hosts again when their pause is over. It loops until Take fails,
// and not while Len is positive: the last item may be removed while it waits.
func Example() {
	paused, err := delayqueue.New[string](delayqueue.Options{})
	if err != nil {
		log.Fatal(err)
	}
	probed := make(chan string)
	go func() {
		defer close(probed)
		for {
			host, err := paused.Take(context.Background())
			if err != nil {
				return // the queue is closed
			}
			probed <- host
		}
	}()

	if _, err := paused.Offer("a", time.Millisecond); err != nil {
		log.Fatal(err)
	}
	b, err := paused.Offer("b", time.Hour)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("probe:", <-probed)

	paused.Remove(b) // b has recovered by itself
	paused.Close()
	_, working := <-probed
	fmt.Println("working:", working)
	// Output:
	// probe: a
	// working: false
}
