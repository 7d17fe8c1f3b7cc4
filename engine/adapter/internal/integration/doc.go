// Package integration has only tests, which run promcollector and otelmetrics
// side by side on the real things that they export.
//
// It is a module of its own because a test of a durable queue needs the durable
// module and a database driver, which the adapters' go.mod must not require.
package integration
