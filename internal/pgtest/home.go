package pgtest

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// home is the temporary folder of a server, with the programs that run in it.
// Its caller serialises the calls.
type home struct {
	dir     string
	owner   account
	running map[int]bool // by process id
	janitor *exec.Cmd
	orders  io.WriteCloser // the janitor's standard input
}

// janitorScript reads lines that list the running programs. Its input ends
// when this process closes it or dies. It then stops the programs of the last
// line, and removes the folder.
const janitorScript = `
while read -r line; do pids=$line; done
if [ -n "$pids" ]; then kill -s CONT $pids; kill -s QUIT $pids; sleep 2; fi
rm -rf "$1"`

func newHome() (*home, error) {
	owner, err := serverAccount()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "punctual-pg-")
	if err != nil {
		return nil, err
	}
	h := &home{dir: dir, owner: owner, running: map[int]bool{}}
	h.janitor = exec.Command("/bin/sh", "-c", janitorScript, "janitor", dir)
	detach(h.janitor)
	if h.orders, err = h.janitor.StdinPipe(); err == nil {
		err = h.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	if err := owner.own(dir); err != nil {
		return nil, errors.Join(err, h.close())
	}
	return h, nil
}

// close removes the folder. It may be called again.
func (h *home) close() error {
	if h.janitor.ProcessState != nil {
		return nil
	}
	return errors.Join(h.orders.Close(), h.janitor.Wait())
}

// write makes a file that only the server's account can read.
func (h *home) write(name, text string) (path string, err error) {
	path = filepath.Join(h.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return "", err
	}
	return path, h.owner.own(path)
}

func (h *home) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = h.dir
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	h.owner.run(cmd)
	return cmd
}

func (h *home) logPath(program string) string {
	return filepath.Join(h.dir, filepath.Base(program)+".log")
}

func (h *home) log(program string) string {
	text, err := os.ReadFile(h.logPath(program))
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// process is a server that runs in a home.
type process struct {
	home  *home
	cmd   *exec.Cmd
	ended chan struct{}
}

// startPolls bounds the wait for a server to about two minutes. It counts
// polls, not time, so that a pause of the whole machine does not use it up.
const startPolls = 12000

// start runs a server, and returns once ready says so.
func (h *home) start(program string, args []string, ready func(pid int) bool) (*process, error) {
	log, err := os.OpenFile(h.logPath(program), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	p := &process{home: h, cmd: h.command(program, args...), ended: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	err = p.cmd.Start()
	_ = log.Close() // nothing was written through this descriptor
	if err != nil {
		return nil, err
	}
	h.running[p.cmd.Process.Pid] = true
	h.tellJanitor()
	go func() {
		_ = p.cmd.Wait() // the log says why it ended
		close(p.ended)
	}()
	for polls := 0; polls < startPolls && !p.hasEnded(); polls++ {
		if ready(p.cmd.Process.Pid) {
			return p, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	p.stop()
	return nil, fmt.Errorf("pgtest: %s did not start:\n%s", program, h.log(program))
}

func (h *home) tellJanitor() {
	line := ""
	for pid := range h.running {
		line += " " + strconv.Itoa(pid)
	}
	fmt.Fprintln(h.orders, line)
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(stopSignal) // fails only if it has ended
	<-p.ended
	delete(p.home.running, p.cmd.Process.Pid)
	p.home.tellJanitor()
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func freePort() (int, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	return l.Addr().(*net.TCPAddr).Port, l.Close()
}
