// Package promcollector exports the figures of an engine, an executor, keyed
// timers, a delay queue or a durable queue to Prometheus. The metrics' names
// start with punctual_, and docs/adapters.md lists them.
//
// An engine's metrics have no labels. To export several engines from one
// registry, register each through [prometheus.WrapRegistererWith] with a label
// that tells them apart.
//
// The others have the label "name". Registering fails if that is empty, is not
// valid UTF-8 or is taken by another of the same kind, or if the thing to
// export is nil.
package promcollector
