package pgtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// ErrMissing is wrapped by the error for a server program that is not
// installed. That error says what to install.
var ErrMissing = errors.New("a server program is missing")

// Check ends the test if err is not nil. An error that wraps ErrMissing skips
// it, unless the environment has PUNCTUAL_NO_SKIP=1; any other fails it.
func Check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrMissing) && os.Getenv("PUNCTUAL_NO_SKIP") != "1" {
		t.Skipf("SKIPPED: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// serverPrograms returns the folder that holds initdb and postgres.
func serverPrograms() (string, error) {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well formed
	slices.Reverse(debian)                                         // the newest first
	initdb, ok := firstProgram(append([]string{"initdb"}, debian...))
	if !ok {
		return "", fmt.Errorf("%w: install PostgreSQL (Debian: apt-get install postgresql), or put its initdb on PATH", ErrMissing)
	}
	initdb, err := filepath.EvalSymlinks(initdb)
	return filepath.Dir(initdb), err
}

func bouncerProgram() (string, error) {
	program, ok := firstProgram([]string{"pgbouncer", "/usr/sbin/pgbouncer"})
	if !ok {
		return "", fmt.Errorf("%w: install pgbouncer (Debian: apt-get install pgbouncer)", ErrMissing)
	}
	return program, nil
}

func firstProgram(names []string) (path string, ok bool) {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, true
		}
	}
	return "", false
}
