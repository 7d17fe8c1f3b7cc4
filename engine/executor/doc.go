// Package executor runs tasks later, again after a failure, or periodically, and
// keeps their results.
//
// [Schedule], [ScheduleAt] and [Do] run a task once, [Retry] runs it until it
// succeeds, and [Repeat] runs it by a [Plan]. Each returns a [Future], through
// which the task is awaited or cancelled. A task's error or panic goes to its
// future and harms nothing else. No task is lost: every future is settled, at the
// latest by shutting down.
//
// A waiting task costs a timer and no goroutine, and is scheduled or cancelled in
// constant time unless it is nearly due. Shut an executor down to release its
// engine. One made in a testing/synctest bubble follows the bubble's clock, and
// must be shut down there. Scheduling across the edge of a bubble panics, and
// leaves the executor as it was.
package executor
