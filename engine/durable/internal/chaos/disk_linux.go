package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

const (
	// diskVariable holds the diskOrder of the process that has the small disk.
	diskVariable = "PUNCTUAL_CHAOS_DISK"
	// exitNoMount is that process's status if it may not mount the disk.
	exitNoMount = 3
)

type diskOrder struct {
	Config config
	Dir    string
}

// runOnSmallDisk directs the run from a child process that has a file system of
// its own, in memory. Only that process and its children see the file system,
// so filling it harms nothing else, and it goes when they do.
func runOnSmallDisk(ctx context.Context, c config, log io.Writer) (v verdict, err error) {
	dir, err := os.MkdirTemp("", "punctual-chaos-")
	if err != nil {
		return v, err
	}
	defer func() { err = errors.Join(err, os.Remove(dir)) }()
	cmd, err := self(ctx, diskVariable, diskOrder{c, dir})
	if err != nil {
		return v, err
	}
	cmd.Stderr = log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		Pdeathsig:   syscall.SIGTERM,
		Setpgid:     true, // Ctrl-C reaches it once, through Cancel
	}
	out, err := cmd.Output()
	if exit, ran := errors.AsType[*exec.ExitError](err); err != nil && ctx.Err() == nil && (!ran || exit.ExitCode() == exitNoMount) {
		return v, fmt.Errorf("%w (%w)", errNoSmallDisk, err)
	}
	if err != nil {
		return v, fmt.Errorf("the run on SQLite broke off: %w", err)
	}
	return v, json.Unmarshal(out, &v)
}

// serveOnSmallDisk directs the run and exits, if runOnSmallDisk started this
// process. Otherwise it returns at once.
func serveOnSmallDisk(ctx context.Context) {
	serve(diskVariable, func(o diskOrder) error {
		if err := syscall.Mount("tmpfs", o.Dir, "tmpfs", 0, "size=512m"); err != nil {
			fmt.Fprintln(os.Stderr, "chaos: mount:", err)
			os.Exit(exitNoMount)
		}
		v, err := direct(ctx, o.Config, site{dir: o.Dir, small: true}, os.Stderr)
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(v)
	})
}
