//go:build !unix

package pgtest

import (
	"fmt"
	"os/exec"
)

type account struct{}

func serverAccount() (account, error) {
	return account{}, fmt.Errorf("%w: install PostgreSQL on a Unix system; a private server runs on no other", ErrMissing)
}

func (account) own(string) error { return nil }
func (account) run(*exec.Cmd)    {}
func detach(*exec.Cmd)           {}
