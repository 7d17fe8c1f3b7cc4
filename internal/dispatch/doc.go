// Package dispatch runs due callbacks.
//
// A [Queue] holds them in batches. Workers take a batch under the queue's lock
// and then claim its tasks one by one with an atomic counter. The batch stays in
// the queue meanwhile, so that if a callback blocks, others can claim the rest.
//
// One rule keeps tasks from being stranded: while any is unclaimed, one more
// worker is on its way. An elastic queue starts a goroutine for that, and a fixed
// one wakes an idle worker if it has one. The newcomer runs only when a processor
// is free, and calls for the next. So quick callbacks use about GOMAXPROCS
// goroutines, and blocking ones get a goroutine each, with no timer involved. In a
// burst, the next leader of the shard is that newcomer; see [Queue.Relay]. Under
// [Queue.Serve] the newcomer is called by the watchdog, if the batch takes long.
package dispatch
