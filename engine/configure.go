package engine

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
	"sync"

	"github.com/punctual/punctual/internal/clock"
	"github.com/punctual/punctual/internal/config"
	"github.com/punctual/punctual/shard"
)

// startup is how the default engine will be started, or who has started it.
var startup struct {
	sync.Mutex
	config *config.Config // nil for zero options
	caller string         // empty until it has started
}

// Configure sets the options of the default engine. Call it at the top of main or
// TestMain. Of several calls, the last counts.
//
// It fails, and changes nothing, if an option is bad or if the default engine has
// had a timer outside a synctest bubble. That error names the first caller.
// [InitTimer] counts as a timer, and [Engine.Stats] does not.
func Configure(o Options) error {
	c, err := o.config(clock.Real)
	if err != nil {
		return err
	}
	startup.Lock()
	defer startup.Unlock()
	if startup.caller != "" {
		return fmt.Errorf("engine: Configure must come before the default engine's first timer, which was made by %s", startup.caller)
	}
	startup.config = c
	return nil
}

// startDefault returns the default engine's group, which it starts if need be.
func startDefault() *shard.Group {
	startup.Lock()
	defer startup.Unlock()
	if startup.caller == "" {
		if startup.config == nil {
			startup.config, _ = Options{}.config(clock.Real) // zero options are valid
		}
		startup.caller = outsideCaller()
		std.group.Store(shard.Start(startup.config))
	}
	return std.group.Load()
}

// outsideCaller describes the nearest frame of the stack that is in neither this
// package nor one below it. Their tests count as outside.
func outsideCaller() string {
	library := reflect.TypeFor[Engine]().PkgPath()
	var stack [32]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(1, stack[:])])
	for {
		frame, more := frames.Next()
		ours := strings.HasPrefix(frame.Function, library) && !strings.HasSuffix(frame.File, "_test.go")
		if !ours || !more {
			return fmt.Sprintf("%s at %s:%d", frame.Function, path.Base(frame.File), frame.Line)
		}
	}
}
