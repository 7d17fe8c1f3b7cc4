// Package option checks the options that the packages on top of engine share.
package option

import (
	"errors"
	"reflect"

	"github.com/punctual/punctual/engine"
)

// Engine returns the engine that an Options.Engine of e stands for: e, or the
// default engine for nil. It fails for a zero Engine, whose first timer would
// panic. It starts nothing.
func Engine(e *engine.Engine) (*engine.Engine, error) {
	if e == nil || e == engine.Default() {
		return engine.Default(), nil
	}
	if reflect.ValueOf(e).Elem().IsZero() {
		return nil, errors.New("Options.Engine is a zero Engine, but must come from engine.New or engine.Default")
	}
	return e, nil
}
