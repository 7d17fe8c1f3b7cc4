package engine_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// Tests that count a process's resources, restrict it or end it run in a copy
// of the test binary, where no other test has started anything.

const childVariable = "PUNCTUAL_TEST_CHILD"

func inChild(t *testing.T) bool { return os.Getenv(childVariable) == t.Name() }

// child returns a command that runs t again in a process of its own.
func child(t *testing.T) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.timeout=5m", "-test.run="+pattern)
	if testing.Short() {
		cmd.Args = append(cmd.Args, "-test.short")
	}
	cmd.Env = append(os.Environ(), childVariable+"="+t.Name(), "GORACE=atexit_sleep_ms=0")
	return cmd
}

// adopt makes a child's verdict the test's own.
func adopt(t *testing.T, output []byte, err error) {
	t.Helper()
	switch text := string(output); {
	case err == nil && strings.Contains(text, "--- SKIP: "+t.Name()):
		t.Skip(text)
	case err != nil || !strings.Contains(text, "--- PASS: "+t.Name()):
		t.Fatalf("child process: %v\n%s", err, text)
	}
}

// isolated runs f in a process of its own, whose environment also has env.
func isolated(t *testing.T, f func(), env ...string) {
	t.Helper()
	if inChild(t) {
		f()
		return
	}
	cmd := child(t)
	cmd.Env = append(cmd.Env, env...)
	output, err := cmd.CombinedOutput()
	adopt(t, output, err)
}

// isolatedInParallel is isolated for a test that mostly waits. In the child it is
// not parallel, since goleak would report the parent test that waits for it.
func isolatedInParallel(t *testing.T, f func()) {
	t.Helper()
	if !inChild(t) {
		t.Parallel()
	}
	isolated(t, f)
}
