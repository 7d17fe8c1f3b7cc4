package usage

import (
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// A kind is what a sample was spent on.
type kind int

const (
	other     kind = iota
	timers         // timers, tickers and sleeps of package time
	standard       // the same, made by the standard library, which cannot be switched
	contexts       // contexts with a deadline
	deadlines      // deadlines of sockets and files
	upkeep         // the runtime's timer heaps, which serve all of the above
	collector      // the garbage collector's background work
	kinds
)

// prefixes has the beginnings of the names of the functions that mark each kind.
var prefixes = [kinds][]string{
	timers: {
		"time.After", "time.NewTimer", "time.NewTicker", "time.Tick", "time.Sleep", "time.(*Timer).", "time.(*Ticker).",
		"time.newTimer", "time.stopTimer", "time.resetTimer", "time.sendTime", "time.goFunc",
		"runtime.resetForSleep", "runtime.goroutineReady",
		"runtime.blockTimerChan", "runtime.unblockTimerChan", "runtime.(*timer).maybeRunChan",
	},
	contexts: {"context.WithTimeout", "context.WithDeadline", "context.(*timerCtx).cancel"},
	deadlines: {
		"internal/poll.setDeadlineImpl", "internal/poll.runtime_pollSetDeadline",
		"net.(*conn).SetDeadline", "net.(*conn).SetReadDeadline", "net.(*conn).SetWriteDeadline",
		"runtime.netpollDeadline", "runtime.netpollReadDeadline", "runtime.netpollWriteDeadline",
	},
	upkeep:    {"runtime.(*timers).", "runtime.(*timer).", "runtime.timeSleepUntil"},
	collector: {"runtime.gcBgMarkWorker", "runtime.bgsweep"},
}

// relays begin the names of functions that only pass a call on. The call site
// that is shown is the first caller that is not one of them.
var relays = []string{"runtime.", "time.", "context.", "internal/poll.", "os.(*File).", "net.(*netFD).Set", "crypto/tls.(*Conn).Set"}

// standardCallers begin the names of the standard packages that make timers.
var standardCallers = []string{"net.", "net/http.", "net/http/", "database/sql.", "os/exec.", "runtime/", "testing."}

// maxDepth is how many frames of a stack are read. Go records 128 by default.
const maxDepth = 1024

// An origin is the kind of a sample, and the call site if its stack shows one.
type origin struct {
	kind           kind
	function, file string
	line           int64
}

// A role is what a function's name says about the stacks that it is in.
type role struct {
	kind            kind
	relay, standard bool
}

// A classifier finds the origins of the samples of one profile.
type classifier map[*profile.Function]role

func newClassifier(p *profile.Profile) classifier {
	c := classifier{}
	for _, f := range p.Function {
		begins := func(list []string) bool {
			return slices.ContainsFunc(list, func(prefix string) bool { return strings.HasPrefix(f.Name, prefix) })
		}
		c[f] = role{max(other, kind(slices.IndexFunc(prefixes[:], begins))), begins(relays), begins(standardCallers)}
	}
	return c
}

// originOf reads a stack from the running function outwards. The outermost mark
// decides, so the timer inside a context counts as the context. Upkeep and the
// collector count only where no other mark says for whom they work.
func (c classifier) originOf(sample *profile.Sample) (o origin) {
	depth := 0
	for _, location := range sample.Location {
		for _, frame := range location.Line {
			if depth++; depth > maxDepth {
				return o
			}
			switch r := c[frame.Function]; {
			case r.kind == upkeep || r.kind == collector:
				if o.kind == other {
					o.kind = r.kind
				}
			case r.kind != other:
				o = origin{kind: r.kind}
			case o.kind == other || o.kind >= upkeep || o.function != "" || r.relay || frame.Function == nil:
			default:
				o.function, o.file, o.line = frame.Function.Name, frame.Function.Filename, frame.Line
				if o.kind == timers && r.standard {
					o.kind = standard
				}
			}
		}
	}
	return o
}
