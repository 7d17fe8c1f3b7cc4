package child

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// longestComplaint is how many bytes of a child's standard error an error quotes.
const longestComplaint = 2000

// Options adjusts one run of a child. Every field may be left zero.
type Options[Note any] struct {
	// Env is added to the parent's environment, each as NAME=value.
	Env []string
	// OnNote is called for each note, on the goroutine that called Run.
	OnNote func(Note)
	// Grace is how long the child has to give its result once Run's context has
	// ended, before it is killed. Zero kills it at once.
	Grace time.Duration
	// Stderr gets the child's standard error. If it is nil, Run's error quotes
	// the start of that.
	Stderr io.Writer
}

// Run starts a child, which must reach r.Serve, and returns its result once it
// has exited. A result that comes within the grace is no error.
func (r Role[Order, Note, Result]) Run(ctx context.Context, order Order, o Options[Note]) (Result, error) {
	var none Result
	encoded, errOrder := json.Marshal(order)
	self, errSelf := os.Executable()
	if err := errors.Join(errOrder, errSelf); err != nil {
		return none, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env = append(append(os.Environ(), o.Env...), r.variable()+"="+string(encoded))
	var complaint head
	if cmd.Stderr = o.Stderr; o.Stderr == nil {
		cmd.Stderr = &complaint
	}
	lifeline, errIn := cmd.StdinPipe()
	out, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return none, err
	}
	if cmd.WaitDelay = o.Grace; o.Grace > 0 {
		cmd.Cancel = func() error {
			_, err := lifeline.Write([]byte{0})
			return err
		}
	}
	if err := cmd.Start(); err != nil {
		return none, err
	}
	result, err := receive[Note, Result](out, o.OnNote)
	if err == nil {
		_ = cmd.Wait() // the result is the child's last act
		return result, nil
	}
	_ = lifeline.Close() // ends a child that sent a broken message
	err = fmt.Errorf("%w (%w)", err, exitOf(cmd))
	if text := bytes.TrimSpace(complaint); len(text) > 0 {
		err = fmt.Errorf("%w: %s", err, text)
	}
	if ended(ctx) {
		err = fmt.Errorf("%w: %w", context.Cause(ctx), err)
	}
	return none, err
}

// receive passes on a child's notes until its result comes.
func receive[Note, Result any](out io.Reader, onNote func(Note)) (Result, error) {
	var none Result
	for lines := bufio.NewReader(out); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return none, errors.New("the child process ended without a result")
		}
		_, encoded, ok := bytes.Cut(line, []byte(messagePrefix))
		if !ok {
			continue
		}
		var m message[Note, Result]
		switch err := json.Unmarshal(encoded, &m); {
		case err != nil:
			return none, fmt.Errorf("the child process sent a broken message: %w", err)
		case m.Result != nil:
			return *m.Result, nil
		case m.Note != nil && onNote != nil:
			onNote(*m.Note)
		}
	}
}

// exitOf waits for cmd and says how it ended, even if that was with status 0.
func exitOf(cmd *exec.Cmd) error {
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return err
	}
	return &exec.ExitError{ProcessState: cmd.ProcessState}
}

// ended waits a moment for ctx. Ctrl-C kills a child that has not yet reached
// Serve, and the parent may see that death before its own signal.
func ended(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return true
	case <-time.After(100 * time.Millisecond):
		return false
	}
}

// head keeps the first longestComplaint bytes that are written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), longestComplaint-len(*h))]...)
	return len(p), nil
}
