package calendar

import (
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// set has bit n set if the value n matches.
type set uint64

// none is what set.from returns if there is no such value.
const none = 64

// from returns the least value in s that is n or more, or none.
func (s set) from(n int) int { return bits.TrailingZeros64(uint64(s) >> n << n) }

func (s set) has(n int) bool { return s>>n&1 != 0 }

// lastDay stands for L among the days of the month, where 0 is otherwise unused.
const lastDay = 0

// field describes one column of an expression.
type field struct {
	name      string
	low, high int
	size      int      // the number of different values, and so the largest step
	names     []string // of the values from low upward
	want      string   // the values, as an error describes them
}

var (
	second     = &field{name: "second", high: 59, size: 60, want: "a number from 0 to 59"}
	minute     = &field{name: "minute", high: 59, size: 60, want: "a number from 0 to 59"}
	hour       = &field{name: "hour", high: 23, size: 24, want: "a number from 0 to 23"}
	dayOfMonth = &field{name: "day of month", low: 1, high: 31, size: 31, want: "a number from 1 to 31, or L by itself"}
	month      = &field{
		name: "month", low: 1, high: 12, size: 12, want: "a number from 1 to 12, or a name from JAN to DEC",
		names: strings.Fields("january february march april may june july august september october november december"),
	}
	dayOfWeek = &field{
		name: "day of week", high: 7, size: 7, want: "a number from 0 to 7, or a name from SUN to SAT",
		names: strings.Fields("sunday monday tuesday wednesday thursday friday saturday"),
	}
)

// parse reads a list, and returns an error that names the field.
func (f *field) parse(list string) (set, error) {
	var all set
	for item := range strings.SplitSeq(list, ",") {
		values, err := f.parseItem(item)
		if err != nil {
			return 0, fmt.Errorf("calendar: %s %s: %w", f.name, quote(list), err)
		}
		all |= values
	}
	if f == dayOfWeek && all.has(7) {
		all = all&^(1<<7) | 1
	}
	return all, nil
}

// parseItem reads a value, a range or a wildcard, with or without a step.
func (f *field) parseItem(item string) (set, error) {
	if item == "" {
		return 0, errors.New("a comma must stand between two values, with no space beside it")
	}
	if f == dayOfMonth && strings.EqualFold(item, "L") {
		return 1 << lastDay, nil
	}
	span, stepText, stepped := strings.Cut(item, "/")
	first, last, err := f.parseSpan(span, stepped)
	if err != nil {
		return 0, err
	}
	step := 1
	if stepped {
		var ok bool
		if step, ok = number(stepText, 1, f.size); !ok {
			return 0, fmt.Errorf("the step is %s, but must be a number from 1 to %d", quote(stepText), f.size)
		}
	}
	var values set
	for n := first; n <= last; n += step {
		values |= 1 << n
	}
	return values, nil
}

// parseSpan reads what stands before a step. A single value with a step runs to
// the end of the field.
func (f *field) parseSpan(span string, stepped bool) (first, last int, err error) {
	if span == "*" || span == "?" {
		return f.low, f.high, nil
	}
	firstText, lastText, ranged := strings.Cut(span, "-")
	if first, err = f.parseValue(firstText); err != nil {
		return 0, 0, err
	}
	if !ranged {
		if stepped {
			return first, f.high, nil
		}
		return first, first, nil
	}
	if last, err = f.parseValue(lastText); err != nil {
		return 0, 0, err
	}
	if _, named := f.lookUp(lastText); named && f == dayOfWeek && last == 0 {
		last = 7
	}
	if last < first {
		return 0, 0, fmt.Errorf("the range %s runs backward; to wrap around, write %d-%d,%d-%d",
			quote(span), first, f.high, f.low, last)
	}
	return first, last, nil
}

func (f *field) parseValue(text string) (int, error) {
	if n, ok := number(text, f.low, f.high); ok {
		return n, nil
	}
	if n, ok := f.lookUp(text); ok {
		return n, nil
	}
	return 0, fmt.Errorf("%s is not %s", quote(text), f.want)
}

// lookUp finds the name that begins with text, which needs three letters.
func (f *field) lookUp(text string) (int, bool) {
	for i, name := range f.names {
		if len(text) >= 3 && len(text) <= len(name) && strings.EqualFold(text, name[:len(text)]) {
			return f.low + i, true
		}
	}
	return 0, false
}

// number reads digits with no sign, and reports whether they lie in low to high.
func number(text string, low, high int) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 8)
	return int(n), err == nil && low <= int(n) && int(n) <= high
}

// quote shows a user's text in an error: shortened, and with everything outside
// ASCII escaped, so that a look-alike or invisible character can be seen.
func quote(text string) string {
	const most = 40
	if len(text) > most {
		return strconv.QuoteToASCII(text[:most]) + "..."
	}
	return strconv.QuoteToASCII(text)
}
