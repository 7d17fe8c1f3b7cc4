// Package retry decides whether and when failed work is tried again.
//
// A [Policy] gives the number of attempts and the waits between them. The work
// overrules it through its error, with [Permanent] or [After]. The package keeps
// no state and does no waiting: executor.Retry and durable timers do that.
package retry
