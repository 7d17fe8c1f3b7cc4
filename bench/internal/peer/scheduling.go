package peer

import (
	"context"
	"time"

	"github.com/punctual/punctual/engine/delayqueue"
	"github.com/punctual/punctual/engine/executor"
	"github.com/punctual/punctual/engine/keyed"
)

// Nothing here has a limit, so a set, an offer or a schedule fails only once the
// peer is closed. The workload's account would show that as a lost timer.

func (p *punctual) NewKeyed(onExpire func(int)) (Keyed, error) {
	timers, err := keyed.New(func(key int, _ struct{}) { onExpire(key) }, keyed.Options{Engine: p.engine})
	if err != nil {
		return nil, err
	}
	p.onClose(func() { timers.Close() })
	return keyedTimers{timers}, nil
}

type keyedTimers struct{ timers *keyed.Timers[int, struct{}] }

func (k keyedTimers) Set(key int, d time.Duration) { _, _, _ = k.timers.Set(key, struct{}{}, d) }

func (k keyedTimers) Reset(key int, d time.Duration) bool { return k.timers.Reset(key, d) }

func (k keyedTimers) Cancel(key int) bool {
	_, ok := k.timers.Cancel(key)
	return ok
}

func (p *punctual) NewQueue() (Queue, error) {
	return newQueue(&p.closers, delayqueue.Options{Engine: p.engine})
}

func newQueue(owner *closers, o delayqueue.Options) (Queue, error) {
	items, err := delayqueue.New[int](o)
	if err != nil {
		return nil, err
	}
	owner.onClose(func() { items.Close() })
	return queue{items}, nil
}

type queue struct{ items *delayqueue.Queue[int] }

func (q queue) Offer(item int, d time.Duration) { _, _ = q.items.Offer(item, d) }

func (q queue) Take() (int, bool) {
	item, err := q.items.Take(context.Background())
	return item, err == nil
}

// startExecutor starts an executor. That has an engine of its own, so the
// variants of the engine do not differ in it.
func (p *punctual) startExecutor() (*executor.Executor, error) {
	x, err := executor.New(executor.Options{})
	if err == nil {
		p.onClose(func() { x.ShutdownNow() })
	}
	return x, err
}

func (p *punctual) NewExecutor(task func()) (Executor, error) {
	x, err := p.executor()
	return &tasks{x, func(context.Context) (struct{}, error) {
		task()
		return struct{}{}, nil
	}}, err
}

type tasks struct {
	executor *executor.Executor
	task     func(context.Context) (struct{}, error)
}

func (x *tasks) Schedule(d time.Duration) Task {
	future, err := executor.Schedule(x.executor, d, x.task)
	if err != nil {
		return refused{}
	}
	return future
}

// refused is a task that was never scheduled.
type refused struct{}

func (refused) Cancel() bool { return false }

func (p *punctual) Repeat(period time.Duration, task func()) error {
	x, err := p.executor()
	if err != nil {
		return err
	}
	_, err = executor.Repeat(x, executor.Plan{First: period, Period: period}, func(context.Context) error {
		task()
		return nil
	})
	return err
}
