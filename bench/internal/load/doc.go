// Package load puts an open-loop load of timers on one peer and accounts for
// every one of them. Producers arm, reset and stop one-shot timers; heartbeats
// are started beforehand and then only watched.
//
// When each timer is armed and when it is due follow from the [Spec] alone,
// never from how the peer is doing. A peer that stalls therefore makes every
// timer planned for that time late, not only the one that it was handling.
package load
