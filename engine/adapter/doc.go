// Package adapter is the root of a module that connects an engine to other
// libraries. It is a module of its own so that users of the engine inherit
// none of their dependencies, and it has one package per library so that a
// program links only the one it uses:
//
//   - promcollector exports metrics to Prometheus.
//   - otelmetrics exports the same metrics to OpenTelemetry.
//   - clockworkclock is a clockwork.Clock.
//   - kubeclock is a clock for k8s.io/utils/clock and client-go.
//   - centrifugetimer is a timer scheduler for Centrifuge.
//
// Each returns the other library's own interfaces. None links a database
// driver, and none closes what it was given.
package adapter
