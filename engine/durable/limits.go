package durable

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/punctual/punctual/engine/durable/internal/store"
)

const (
	maxNameBytes  = 512
	maxValueBytes = 1 << 20
	maxEntries    = 100_000
	minLease      = time.Second
	minPeriod     = 100 * time.Millisecond
)

func checkKey(key string) error { return store.CheckName("key", key, maxNameBytes) }

// deadline returns at, rounded up to a microsecond.
func deadline(at time.Time) (store.When, error) {
	// Times are compared first, because UnixMicro overflows for far ones.
	if !at.After(store.Earliest.UTC().Add(-time.Microsecond)) || at.After(store.Latest.UTC()) {
		return store.When{}, fmt.Errorf("the time %v is not within the years 1 to 9999 in UTC, once rounded up to a microsecond", at)
	}
	return store.When{Time: store.Time(at.Add(time.Microsecond - 1).UnixMicro())}, nil
}

func encode[T any](v T) (string, error) {
	text, err := json.Marshal(&v) // through a pointer, as Unmarshal is, so that both find the same methods
	switch {
	case err != nil:
		return "", fmt.Errorf("the value cannot be stored as JSON: %w", err)
	case len(text) > maxValueBytes:
		return "", fmt.Errorf("the value has %d bytes as JSON, and the limit is 1 MiB (%d)", len(text), maxValueBytes)
	case !utf8.Valid(text):
		return "", errors.New("the value's JSON must be valid UTF-8")
	}
	return string(text), nil
}

// decode returns row as a Timer. With an error, all fields but Value are set.
func decode[T any](row store.Row) (Timer[T], error) {
	t := Timer[T]{Key: row.Key, Due: row.Due.UTC(), State: State(row.State), Attempt: row.Attempt, LastError: row.LastError}
	var v T
	if err := json.Unmarshal([]byte(row.Value), &v); err != nil {
		return t, fmt.Errorf("the value of %q does not decode: %w", row.Key, err)
	}
	t.Value = v
	return t, nil
}
