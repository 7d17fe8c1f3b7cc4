// Package shard is the inside of package engine. It has three parts:
//
//   - internal/store holds one shard's timers, in a heap and a wheel;
//   - internal/planner decides when to wake up, and states the invariant and the
//     lock order;
//   - this package is the shell around them, with the locks, the goroutines and
//     the descriptors.
//
// It is not for other programs. Its calls take types from internal packages,
// and may change in any release.
package shard
