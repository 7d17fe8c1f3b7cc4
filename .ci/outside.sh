# shellcheck shell=bash
# Sourced from the checkout's root by the checks that install from outside it.
# It sets checkout, library and work, and cuts off the network, so first run
# `go mod tidy -diff` in any other module that the check installs.

# shellcheck disable=SC2034 # for the scripts that source this
checkout=$PWD
library=$(go list -m)
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT

# A repository of the working tree as it stands, whatever its branch or depth.
mkdir "$work/punctual"
git ls-files -z --cached --others --exclude-standard | tar --null -T - -cf - | tar -xf - -C "$work/punctual"
export GIT_CONFIG_GLOBAL=/dev/null GIT_ALLOW_PROTOCOL=file
git -C "$work/punctual" init --quiet --initial-branch main
git -C "$work/punctual" add --all
git -C "$work/punctual" -c user.name=ci -c user.email=ci@example.invalid commit --quiet --message snapshot

# From here on nothing uses the network: the module cache, once tidy has filled
# and verified it, stands in for the proxy.
go mod tidy -diff
GOPROXY=file://$(go env GOMODCACHE)/cache/download
export GOPROXY GOSUMDB=off GOWORK=off GOBIN=$work/bin

# new_module NAME makes a module that is not ours, and enters it.
new_module() {
	echo "== $1"
	mkdir "$work/$1"
	cd "$work/$1" || exit
	go mod init "example.invalid/$1"
}

# use_git_url makes the go command fetch the library from the snapshot. It gets
# a module cache of its own, so that the snapshot stays out of the real one.
use_git_url() {
	export GOMODCACHE=$work/modules GOPRIVATE=$library
	export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$work/punctual.insteadOf GIT_CONFIG_VALUE_0=https://$library
}
