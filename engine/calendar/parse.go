package calendar

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// maxLength is the most bytes that may follow the zone prefix. An expression
// that lists every value of every field takes about 570.
const maxLength = 1024

var shorthands = map[string]string{
	"@hourly":   "0 * * * *",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@weekly":   "0 0 * * 0",
	"@monthly":  "0 0 1 * *",
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
}

// Parse reads a cron expression, of at most 1,024 bytes after its zone prefix.
// Its times are in the zone of that prefix, or else in zone, or else in UTC. The
// zone must be [time.Local], or one that [time.LoadLocation] finds by its name.
//
// If the expression is malformed, or names no date that exists, the error says
// in which field. Parse loads the zone, which may read a file, so keep the result.
func Parse(expr string, zone *time.Location) (*Schedule, error) {
	name, body, prefixed := cutZone(expr)
	if len(body) > maxLength {
		return nil, fmt.Errorf("calendar: the expression has %d bytes, but the limit is 1,024", len(body))
	}
	body = strings.TrimFunc(body, padding)
	if strings.ContainsAny(body, "\r\n") {
		return nil, errors.New("calendar: the expression has several lines, but must be one")
	}
	words := strings.Fields(strings.Map(plainDash, body))
	s, err := parseWords(words)
	if err != nil {
		return nil, err
	}
	if prefixed {
		zone, err = loadZone(name)
	} else {
		if zone == nil {
			zone = time.UTC
		}
		name, err = nameZone(zone)
	}
	if err != nil {
		return nil, err
	}
	s.zone = zone
	s.text = "CRON_TZ=" + name + " " + strings.Join(words, " ")
	return s, nil
}

// padding reports whether r means nothing at either end of an expression: a space,
// or an invisible mark that came with pasted text or the first line of a file.
func padding(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// plainDash undoes a word processor's change of a hyphen to a dash or a minus sign.
func plainDash(r rune) rune {
	if r == '\u2212' || unicode.Is(unicode.Pd, r) {
		return '-'
	}
	return r
}

// cutZone splits an expression into the name in its zone prefix, and the rest.
func cutZone(expr string) (name, body string, found bool) {
	trimmed := strings.TrimLeftFunc(expr, padding)
	for _, prefix := range []string{"CRON_TZ=", "TZ="} {
		if len(trimmed) < len(prefix) || !strings.EqualFold(trimmed[:len(prefix)], prefix) {
			continue
		}
		name = trimmed[len(prefix):]
		if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
			name, body = name[:end], strings.TrimLeftFunc(name[end:], unicode.IsSpace)
		}
		return name, body, true
	}
	return "", expr, false
}

// parseWords reads a shorthand, or five or six fields.
func parseWords(words []string) (*Schedule, error) {
	switch {
	case len(words) > 0 && words[0][0] == '@':
		return parseShorthand(words)
	case len(words) == 5:
		return parseFields(append([]string{"0"}, words...))
	case len(words) == 6:
		return parseFields(words)
	}
	return nil, fmt.Errorf("calendar: the expression has %d fields, but needs five "+
		"(minute, hour, day of month, month, day of week), or six with the second first", len(words))
}

func parseShorthand(words []string) (*Schedule, error) {
	name := strings.ToLower(words[0])
	fields, known := shorthands[name]
	switch {
	case name == "@every":
		return nil, errors.New("calendar: @every is a period, not a calendar; use executor.Plan.Period or engine.Every")
	case !known:
		return nil, fmt.Errorf("calendar: %s is not @hourly, @daily, @midnight, @weekly, @monthly, @yearly or @annually", quote(words[0]))
	case len(words) > 1:
		return nil, fmt.Errorf("calendar: %s must stand alone, but %s follows it", name, quote(words[1]))
	}
	return parseWords(strings.Fields(fields))
}

// parseFields reads exactly six fields.
func parseFields(words []string) (*Schedule, error) {
	var sets [6]set
	for i, f := range [6]*field{second, minute, hour, dayOfMonth, month, dayOfWeek} {
		var err error
		if sets[i], err = f.parse(words[i]); err != nil {
			return nil, err
		}
	}
	wild := func(i int) bool { return words[i][0] == '*' || words[i][0] == '?' }
	p := pattern{
		seconds: sets[0], minutes: sets[1], hours: sets[2], days: sets[3], months: sets[4], weekdays: sets[5],
		eitherDay: !wild(3) && !wild(5),
	}
	if !p.possible() {
		return nil, fmt.Errorf("calendar: day of month %s never occurs in month %s; L is the last day", quote(words[3]), quote(words[4]))
	}
	return &Schedule{pattern: p, elapsed: wild(1) || wild(2)}, nil
}
