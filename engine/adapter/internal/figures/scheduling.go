package figures

import (
	"context"
	"time"

	"github.com/punctual/punctual/engine/delayqueue"
	"github.com/punctual/punctual/engine/executor"
	"github.com/punctual/punctual/engine/keyed"
)

var executorTable = table[executor.Stats]{
	{gauge("executor.pending_tasks", "{task}", "Tasks that wait for their time or for a worker."),
		func(s executor.Stats) float64 { return float64(s.Pending) }},
	{gauge("executor.running_tasks", "{task}", "Tasks that are in a run."),
		func(s executor.Stats) float64 { return float64(s.Running) }},
	{counter("executor.completed", "{run}", "Runs that succeeded."),
		func(s executor.Stats) float64 { return float64(s.Completed) }},
	{counter("executor.failed", "{run}", "Runs that failed."),
		func(s executor.Stats) float64 { return float64(s.Failed) }},
	{counter("executor.canceled", "{task}", "Tasks that were ended by a cancel or a shutdown."),
		func(s executor.Stats) float64 { return float64(s.Canceled) }},
	{counter("executor.rejected", "{task}", "Tasks that were refused because the executor was full."),
		func(s executor.Stats) float64 { return float64(s.Rejected) }},
	{counter("executor.missed", "{run}", "Runs of a series that were skipped."),
		func(s executor.Stats) float64 { return float64(s.Missed) }},
}

// Executor returns the figures of x.
func Executor(name string, x *executor.Executor) Source {
	return Source{
		Name: name, Figures: executorTable.figures(), Err: check("executor", name, x == nil),
		Read: func(context.Context) Reading { return Reading{Values: executorTable.values(x.Stats())} },
	}
}

// Keyed returns the figures of t.
func Keyed[K comparable, V any](name string, t *keyed.Timers[K, V]) Source {
	return named("keyed.Timers", name, t, table[*keyed.Timers[K, V]]{
		{gauge("keyed.keys", "{key}", "Keys that have a timer."),
			func(t *keyed.Timers[K, V]) float64 { return float64(t.Len()) }},
	})
}

// DelayQueue returns the figures of q.
func DelayQueue[T any](name string, q *delayqueue.Queue[T]) Source {
	return named("delay queue", name, q, table[*delayqueue.Queue[T]]{
		{gauge("delayqueue.items", "{item}", "Items in the queue, due or not."),
			func(q *delayqueue.Queue[T]) float64 { return float64(q.Len()) }},
		{gauge("delayqueue.behind", Seconds, "How long the oldest due item has waited to be taken."),
			func(q *delayqueue.Queue[T]) float64 {
				if _, at, ok := q.Peek(); ok {
					return max(time.Since(at), 0).Seconds()
				}
				return 0
			}},
	})
}
