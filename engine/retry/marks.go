package retry

import (
	"errors"
	"time"
)

// Permanent marks err as one that no further attempt can mend, and returns nil
// for nil. The result has the text of err, and errors.Is and errors.As see err
// through it. The mark is found through further wrapping, and beats [After].
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &permanentError{err}
}

// After marks err so that the next attempt is d from now, as for a Retry-After
// header, and returns nil for nil. The wait gets no jitter, and Policy.Max does
// not cap it; a negative d is 0. The failed attempt still counts. It wraps as
// [Permanent] does, and of several such marks the outermost counts.
func After(d time.Duration, err error) error {
	if err == nil {
		return nil
	}
	return &afterError{err, max(d, 0)}
}

type permanentError struct{ error }

func (e *permanentError) Unwrap() error { return e.error }

type afterError struct {
	error
	wait time.Duration
}

func (e *afterError) Unwrap() error { return e.error }

// findMark looks for a mark in the chain of err. The chain ends at an error whose
// Unwrap panics, as that of a nil *fs.PathError does.
func findMark[M error](err error) (mark M, found bool) {
	defer func() { _ = recover() }()
	return errors.AsType[M](err)
}
