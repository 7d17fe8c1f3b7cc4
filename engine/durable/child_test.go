package durable_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/punctual/punctual/engine/durable"
	"github.com/punctual/punctual/engine/durable/internal/nodeclock"
)

const childVariable = "PUNCTUAL_TEST_CHILD"

// childMain is another process, whose clock is an hour behind. It sets the
// timer "k" if that is absent, and handles it until its context ends, with a
// result of nil. It reports each step on a line, and ends with its input.
func childMain(order string) {
	fail := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	nodeclock.Shift(-time.Hour)
	ctx, cancel := context.WithCancel(bg)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	var a address
	fail(json.Unmarshal([]byte(order), &a))
	s, err := a.connect(ctx)
	fail(err)
	q, err := durable.NewQueue[string](s, "q", durable.Options{Lease: time.Second, Grace: time.Millisecond, Workers: 1})
	fail(err)
	_, err = q.AddAt(ctx, "k", "from the child", longAgo)
	fail(err)
	fail(q.Run(ctx, func(handling context.Context, _ timer) error {
		fmt.Println("started")
		<-handling.Done()
		fmt.Println("ended")
		cancel()
		return nil
	}))
	os.Exit(0)
}

type child struct {
	*exec.Cmd
	t     *testing.T
	lines chan string
}

func (d *database) startChild() *child {
	t := d.t
	c := &child{Cmd: exec.Command(os.Args[0]), t: t, lines: make(chan string, 100)}
	c.Env = append(os.Environ(), childVariable+"="+string(must(json.Marshal(d.address))(t)))
	c.Stderr = t.Output()
	must(c.StdinPipe())(t)
	out := must(c.StdoutPipe())(t)
	check(t, c.Start())
	go func() {
		defer close(c.lines)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			c.lines <- lines.Text()
		}
	}()
	t.Cleanup(c.kill)
	return c
}

// expect waits for the next line; "" stands for the end of the child.
func (c *child) expect(line string) {
	c.t.Helper()
	equal(c.t, "the child's next line", receive(c.t, c.lines, "the child"), line)
}

func (c *child) kill() {
	_ = c.Process.Kill()
	_ = c.Wait()
}
