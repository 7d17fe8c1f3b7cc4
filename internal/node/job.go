package node

// Job is a callback of ours that wraps a function of the user's.
type Job interface {
	// Fire is the callback.
	Fire()
	// Callback returns the entry address of the user's function, as
	// reflect.Value.Pointer does, or 0 if there is none any more. Any goroutine
	// may call it at any time, also during Fire, and holds no shard's lock then.
	Callback() uintptr
}
