//go:build unix && !linux

package main

import (
	"context"
	"io"
)

func runOnSmallDisk(context.Context, config, io.Writer) (verdict, error) {
	return verdict{}, errNoSmallDisk
}

func serveOnSmallDisk(context.Context) {}
