package keyed

// Cancel removes k and returns its value, which will not expire and is no
// longer referred to. It returns false if k was absent. It allocates only to
// shrink the table.
func (t *Timers[K, V]) Cancel(k K) (v V, ok bool) {
	s, e, hash := t.lock(k)
	defer s.mu.Unlock()
	if e == nil {
		return v, false
	}
	return t.removeLocked(s, hash, e), true
}

// CancelIf is [Timers.Cancel] if match returns true for k's value, and returns
// the zero value and false otherwise. match runs under no lock. If the value is
// replaced meanwhile, match is asked again about the new one.
func (t *Timers[K, V]) CancelIf(k K, match func(V) bool) (v V, ok bool) {
	if match == nil {
		panic("keyed: CancelIf with a nil match")
	}
	var matched uint64 // the version that match accepted; no value has version 0
	for {
		s, e, hash := t.lock(k)
		if e == nil {
			s.mu.Unlock()
			return v, false
		}
		if e.version == matched {
			v = t.removeLocked(s, hash, e)
			s.mu.Unlock()
			return v, true
		}
		candidate := e.value
		matched = e.version
		s.mu.Unlock()
		if !match(candidate) {
			return v, false
		}
	}
}
