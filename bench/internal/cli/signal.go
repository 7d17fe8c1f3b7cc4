package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// One event may send two signals: timeout(1) signals the process and then its
// group, and a closed terminal's hang-up comes from the kernel and the shell. A
// signal that follows the first within these times is taken for such an echo. The
// one after Ctrl-C is short, so that a quick second press still counts.
const (
	echoOfCtrlC  = 50 * time.Millisecond
	echoOfOthers = time.Second
)

// interruptible returns a context that the first Ctrl-C, SIGTERM or SIGHUP ends.
// A second one ends the process.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // Notify would undo nohup(1)
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(parent)
	go func() {
		defer signal.Stop(signals)
		select {
		case first := <-signals:
			cancel()
			if first == os.Interrupt {
				time.Sleep(echoOfCtrlC)
			} else {
				time.Sleep(echoOfOthers)
			}
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
