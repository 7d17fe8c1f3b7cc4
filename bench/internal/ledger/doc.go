// Package ledger accounts for timers: every arming must end as fired or
// cancelled, once, and never early.
//
// A [Slot] holds the outcome of one arming, and a [Ledger] adds outcomes up. A
// run of known size gives its callbacks only [Slots], and audits them
// afterwards, so that it measures no shared write. A run of any length posts
// each outcome to the Ledger at once, so that it need not keep the slot. A
// [Series] is the slot of a periodic timer.
//
// All instants are readings of [meter.Now].
package ledger
