package spelling

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	unitWord    = regexp.MustCompile(` *(\pL+) *`)
	bareValue   = regexp.MustCompile(`^[\d.]*\d$`)
	daysOrWeeks = regexp.MustCompile(`[\d.]+[dw]`)
	rangeSign   = regexp.MustCompile(`\.{2,3}|\b *(?:-|–| to )`)

	// Spelled-out units, in the singular, and their symbols.
	unitSymbols = map[string]string{
		"nsec": "ns", "nanosecond": "ns", "usec": "us", "microsecond": "us",
		"msec": "ms", "millisecond": "ms", "sec": "s", "second": "s",
		"min": "m", "minute": "m", "hr": "h", "hour": "h", "day": "d", "week": "w",
	}
)

// ParseDuration reads a length of time of at least zero, such as 1.5s, 250 µs
// or 3 days. A day is 24 hours. Only zero may go without a unit.
func ParseDuration(text string) (time.Duration, error) {
	const examples = "a duration such as 250us, 10ms or 1m30s"
	s := unitWord.ReplaceAllStringFunc(clean(text), func(word string) string {
		word = strings.TrimSpace(word)
		if symbol, ok := unitSymbols[strings.TrimSuffix(word, "s")]; ok {
			return symbol
		}
		return word
	})
	d, err := time.ParseDuration(daysOrWeeks.ReplaceAllStringFunc(s, inHours))
	switch {
	case err != nil && bareValue.MatchString(s):
		return 0, fmt.Errorf("it has no unit; write %[1]ss, %[1]sms or the like", s)
	case err != nil:
		return 0, fmt.Errorf("it is not a length of time; write %s", examples)
	case d < 0:
		return 0, fmt.Errorf("%w; write %s", errNegative, examples)
	}
	return d, nil
}

// inHours rewrites a number of days or weeks, which time.ParseDuration lacks.
func inHours(part string) string {
	n, err := strconv.ParseFloat(part[:len(part)-1], 64)
	if err != nil {
		return part
	}
	if strings.HasSuffix(part, "w") {
		n *= 7
	}
	return strconv.FormatFloat(24*n, 'f', -1, 64) + "h"
}

// ParseRange reads two durations joined by "..", or one that stands for both
// ends.
func ParseRange(text string) (shortest, longest time.Duration, err error) {
	ends := rangeSign.Split(clean(text), 2)
	if len(ends) < 2 {
		shortest, err = ParseDuration(text)
		return shortest, shortest, err
	}
	if shortest, err = ParseDuration(ends[0]); err != nil {
		return 0, 0, fmt.Errorf("before the dots: %w", err)
	}
	if longest, err = ParseDuration(ends[1]); err != nil {
		return 0, 0, fmt.Errorf("after the dots: %w", err)
	}
	if longest < shortest {
		return 0, 0, fmt.Errorf("it runs backwards; write %v..%v", longest, shortest)
	}
	return shortest, longest, nil
}
