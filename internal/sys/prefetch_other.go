//go:build !amd64 || portable

package sys

import (
	"sync/atomic"
	"unsafe"
)

// Prefetch brings the object at p into the cache. Its first word must never change.
func Prefetch(p unsafe.Pointer) { atomic.LoadUintptr((*uintptr)(p)) }
