// Package workload holds what bench measures: the catalogue of rows, the code
// that drives a peer through each, and the marks that the results are held to.
//
// There are two families. A rate workload repeats one operation as fast as it
// can on timers that never come due, and keeps its account in plain counters.
// A firing workload arms timers beforehand and gives each a slot of package ledger,
// so that lateness is counted from the planned instant whatever stalls.
package workload
