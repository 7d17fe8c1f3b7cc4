// Package uncancelled holds one mistake twice. go vet reports only the first.
package uncancelled

import (
	"context"
	"time"

	"github.com/punctual/punctual/engine"
)

// Both discards two cancel functions.
func Both(parent context.Context) (standard, ours context.Context) {
	standard, _ = context.WithTimeout(parent, time.Second)
	ours, _ = engine.WithTimeout(parent, time.Second)
	return standard, ours
}
