// Package keyed sets, moves and cancels timers by key, so that a program need
// not keep its own map of handles and the lock around it.
//
// Calls on one key are linearizable. Every value that is set has exactly one
// outcome: it expires, or it is returned by the call that cancels it, replaces
// it or closes the set. A key expires at the moment it is removed for the
// callback, and is present until then, even if overdue. So once Set or Reset has
// succeeded, no earlier deadline can expire the key.
//
// A key is overdue from its deadline until it expires. [Timers.Lookup],
// [Timers.Touch] and [Timers.Update] count an overdue key as absent, so a cache
// that uses them serves nothing stale, however busy the workers are.
//
// Calls take amortised O(1). The keys are spread over 256 tables with a lock each.
// So calls on different keys seldom wait for each other, and a call waits for at
// most one of those tables to grow or shrink.
//
// A set made in a testing/synctest bubble follows the bubble's clock, and must
// stay there. With a nil [Options.Engine], a new key follows the bubble of its
// caller. Moving a key's deadline across a bubble's edge panics, and changes
// nothing.
package keyed
