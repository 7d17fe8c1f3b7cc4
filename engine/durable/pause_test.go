//go:build unix

package durable_test

import (
	"syscall"
	"testing"

	"github.com/punctual/punctual/engine/durable"
)

func TestAPausedProcessLosesItsTimer(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		q := d.queue(durable.Options{})
		child := d.startChild()
		child.expect("started")
		// A process that is paused with SQLite's write lock stops all others.
		tx, _ := d.begin()
		check(t, child.Process.Signal(syscall.SIGSTOP))
		if d.Path != "" {
			var status syscall.WaitStatus
			must(syscall.Wait4(child.Process.Pid, &status, syscall.WUNTRACED, nil))(t)
		}
		check(t, tx.Rollback())

		m := startManual(t, q)
		c := m.next("k")
		check(t, child.Process.Signal(syscall.SIGCONT))
		child.expect("ended")
		child.expect("")
		equal(t, "the timer, after the paused handler has returned nil", get(t, q, "k"), c.timer)
	})
}
