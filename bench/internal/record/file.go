package record

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/moby/sys/atomicwriter"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const gzipMagic = "\x1f\x8b"

var (
	errForeign   = errors.New("not a results file of punctual: make one with `punctual bench` or `punctual load --output FILE`")
	errOversized = fmt.Errorf("too large: a results file has at most %d MiB", MaxBytes>>20)
)

// Read loads and checks a results file, which may be gzipped. An error names
// the file and the cause.
func Read(path string) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close() //nolint:errcheck // only read
	f, err := unpack(bufio.NewReader(in))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func unpack(in *bufio.Reader) (*File, error) {
	var text io.Reader = in
	if start, _ := in.Peek(len(gzipMagic)); string(start) == gzipMagic {
		var err error
		if text, err = gzip.NewReader(in); err != nil {
			return nil, fmt.Errorf("damaged or truncated: %w", err)
		}
	}
	// A shell or an editor may have added a byte order mark, or made it UTF-16.
	text = transform.NewReader(text, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot be read to its end: %w", err)
	}
	return decode(data)
}

func decode(data []byte) (*File, error) {
	if len(data) > MaxBytes {
		return nil, errOversized
	}
	// The head is read apart because a newer format may give other keys new types.
	var head struct {
		Tool   string `json:"tool"`
		Format int    `json:"format"`
	}
	var syntax *json.SyntaxError
	switch err := json.NewDecoder(bytes.NewReader(data)).Decode(&head); {
	case errors.Is(err, io.EOF):
		return nil, errors.New("the file is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("truncated: the JSON breaks off after %d bytes", len(data))
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("no valid JSON at byte %d, so damaged or %w", syntax.Offset, errForeign)
	case err != nil || head.Tool != tool || head.Format < 1:
		return nil, errForeign
	case head.Format > Format:
		return nil, fmt.Errorf("written by a newer punctual, in format %d; this one reads up to format %d", head.Format, Format)
	}
	if err := checkObjects(data); err != nil {
		return nil, fmt.Errorf("too large: %w", err)
	}
	f := new(File)
	if err := json.Unmarshal(data, f); err != nil {
		return nil, fmt.Errorf("damaged: %w", err)
	}
	if err := f.checkLimits(); err != nil {
		return nil, fmt.Errorf("too large: %w", err)
	}
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("damaged: %w", err)
	}
	return f, nil
}

// Write replaces the file at path atomically: a reader, or a crash, finds the
// old file or the new one. It writes nothing that Read would refuse.
func Write(path string, f *File) error {
	fitted := *f
	fitted.Command, fitted.Warnings = clipped(f.Command), clipped(f.Warnings)
	data, err := json.Marshal(fitted)
	if err == nil {
		_, err = decode(data)
	}
	if err != nil {
		return fmt.Errorf("%s: not written: %w", path, err)
	}
	return atomicwriter.WriteFile(path, append(data, '\n'), 0o644)
}
