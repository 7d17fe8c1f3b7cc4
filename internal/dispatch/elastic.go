package dispatch

import "github.com/punctual/punctual/internal/config"

// NewElastic returns a queue whose workers come and go as they are needed.
func NewElastic(crew *Crew, c *config.Config) *Queue { return newQueue(crew, c) }

// Work runs waiting callbacks on the caller, which saves starting a worker; a fixed
// queue wakes one of its own instead. It takes two batches if there are as many, so
// that what a held-up worker has left does not keep the caller's own tasks waiting.
func (q *Queue) Work() {
	if q.fixed {
		q.Summon()
		return
	}
	q.mu.Lock()
	b, more := q.takeLocked()
	second := b != nil && q.head != b && b.unclaimed() < BatchSize/2
	if q.workAndUnlock(b, more); second {
		q.mu.Lock()
		q.workAndUnlock(q.takeLocked())
	}
}

// Serve is Work for an elastic queue that calls no second worker for the same
// batch. If it does not return soon, the caller must have arranged for Summon to be
// called.
func (q *Queue) Serve() {
	q.mu.Lock()
	b, more := q.takeLocked()
	others := more && q.head != b
	q.workAndUnlock(b, others)
}

// Relay is Work for a caller that has started a goroutine which will call Relay or
// Work in its turn, and so is the worker on its way. The caller takes the newest
// batch, and leaves the oldest to its worker unless that has stalled. Two workers on
// one batch would pass its counter between their caches for every task.
func (q *Queue) Relay() {
	if q.fixed {
		q.Summon()
		return
	}
	q.mu.Lock()
	oldest, newest := q.frontLocked(), q.tail
	if oldest == nil || newest.taken {
		q.workAndUnlock(q.takeLocked())
		return
	}
	claimed := oldest.claimed.Load()
	stalled := oldest != newest && claimed == oldest.seen
	oldest.seen = claimed
	newest.taken = true
	newest.holders++
	q.workAndUnlock(newest, stalled)
}

// help is a summoned worker. It leaves after one batch, because its successor is
// on its way if anything is left; that retires workers whose callback had
// blocked, and lets the scheduler run timers between batches.
func (q *Queue) help() {
	defer q.crew.Leave()
	q.mu.Lock()
	q.summoned = false
	q.workAndUnlock(q.takeLocked())
}

func (q *Queue) workAndUnlock(b *batch, summon bool) {
	if b == nil {
		q.mu.Unlock()
		return
	}
	q.workers++
	q.unlockAndSummon(summon)
	defer q.retire(b) // also after runtime.Goexit
	q.run(b)
}

func (q *Queue) retire(b *batch) {
	q.mu.Lock()
	q.workers--
	q.releaseLocked(b)
	q.frontLocked()
	q.mu.Unlock()
}
