// Package plain makes text from a user's files safe to print on a terminal.
package plain

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Line returns s as it is if all of it is printable, and otherwise as a quoted
// Go string, so that it can neither break a line nor control the terminal.
func Line(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return s
	}
	return strconv.QuoteToGraphic(s)
}

// Lines is Line for each line of a message. Tabs become spaces.
func Lines(s string) string {
	lines := strings.Split(strings.ReplaceAll(s, "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}
