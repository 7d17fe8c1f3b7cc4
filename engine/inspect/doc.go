// Package inspect shows which timers an engine holds, how late they fire and
// which callbacks are slow: as a web page, as JSON, and as a profile for
// go tool pprof. It registers nothing by itself:
//
//	mux.Handle("/debug/timers", inspect.Handler(nil))
//
// Pending timers are grouped by the function, file and line of their callback.
// Timers of Every, keyed and the executor go by the function that the user
// gave. Tickers go by the line that made them, and channel timers, sleeps and
// contexts by their kind alone.
//
// Arming a one-shot timer pays nothing for this. Each request walks all pending
// timers, in O(n), and holds a shard's lock for a small part of that at a time.
// So counts may be off by what changed meanwhile.
//
// The output names the program's functions and files. Serve it only where you
// would serve net/http/pprof. docs/operating.md lists the JSON keys.
package inspect
