package runner

import (
	"context"
	"fmt"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/punctual/punctual/bench/internal/child"
	"github.com/punctual/punctual/bench/internal/peer"
	"github.com/punctual/punctual/bench/internal/record"
	"github.com/punctual/punctual/bench/internal/server"
	"github.com/punctual/punctual/bench/internal/workload"
)

const (
	// longestSample ends a child whose peer hangs.
	longestSample = 5 * time.Minute
	// heapLimit makes the collector work harder rather than let ten million
	// timers take more than 4 GB. No other row comes near it.
	heapLimit = 3500 << 20
)

// sampler is the child process that takes one sample.
const sampler child.Role[order, struct{}, record.Sample] = "BENCH"

type order struct {
	Peer string
	Job  workload.Job
}

func spawn(ctx context.Context, o order, cpus int) (record.Sample, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, longestSample, fmt.Errorf("no result after %v", longestSample))
	defer cancel()
	return sampler.Run(ctx, o, child.Options[struct{}]{Env: []string{"GOMAXPROCS=" + strconv.Itoa(cpus)}})
}

// ServeChild does its part and exits, if a run started this process. Otherwise
// it returns at once. A program that calls Run calls it first.
func ServeChild(reg *peer.Registry) {
	server.ServeChild()
	sampler.Serve(func(_ context.Context, o order, _ func(struct{})) (record.Sample, error) {
		spec, err := reg.Find(o.Peer)
		if err != nil {
			return record.Sample{}, err
		}
		if o.Job.Params.Pending > 0 { // spares a larger burst, which the user asked for
			debug.SetMemoryLimit(min(heapLimit, debug.SetMemoryLimit(-1)))
		}
		return workload.Run(spec, o.Job)
	})
}
