package usage

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/google/pprof/profile"
)

// MaxSize is the most bytes that a profile may have, both as a file and once
// unpacked. It bounds the memory of parsing, which is many times the size.
const MaxSize = 32 << 20

const wanted = "give a Go CPU or heap profile, as /debug/pprof/profile and /debug/pprof/heap serve them without ?debug="

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB; take a shorter profile", MaxSize>>20)

func readFile(path string) (*profile.Profile, error) {
	data, err := readBytes(path)
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err // the caller names the file
	}
	if err != nil {
		return nil, err
	}
	// profile.Parse would unpack too, but without a limit.
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		if data, err = unpack(data); err != nil {
			return nil, fmt.Errorf("unpacking it: %w", err)
		}
	}
	if len(data) == 0 {
		return nil, errors.New("the file is empty; a CPU profile is written only when profiling stops")
	}
	p, err := profile.ParseUncompressed(data)
	if err != nil || p.CheckValid() != nil || len(p.SampleType) == 0 {
		return nil, errors.New("not a profile, or a damaged one; " + wanted)
	}
	return p, nil
}

func readBytes(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // it is only read
	return readLimited(f)
}

func unpack(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return readLimited(r)
}

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if len(data) > MaxSize {
		return nil, errTooLarge
	}
	return data, err
}
