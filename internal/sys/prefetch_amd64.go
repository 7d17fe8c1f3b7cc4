//go:build !portable

package sys

import "unsafe"

// Prefetch brings the object at p into the cache, and starts to fetch whatever its
// second word points to. That word need be no pointer, nor even part of the object.
//
//go:noescape
func Prefetch(p unsafe.Pointer)
