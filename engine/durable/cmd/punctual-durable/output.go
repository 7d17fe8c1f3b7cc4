package main

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
)

// timerLine is what watch prints, and list with --json.
type timerLine struct {
	Key       string          `json:"key"`
	Value     json.RawMessage `json:"value"`
	Due       time.Time       `json:"due"`
	State     string          `json:"state"`
	Attempt   int             `json:"attempt"`
	LastError string          `json:"last_error,omitempty"`
}

func lineOf(t timer) timerLine {
	return timerLine{t.Key, t.Value, t.Due.UTC(), t.State.String(), t.Attempt, t.LastError}
}

// print writes one result: v with --json, and otherwise text.
func (o *options) print(cmd *cobra.Command, v any, text string) error {
	if o.json {
		return printJSON(cmd.OutOrStdout(), v)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
	return err
}

// remark says why there is no result, apart from the output that scripts read.
func (o *options) remark(cmd *cobra.Command, text string) {
	if !o.json {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s in the queue %q\n", text, o.queue)
	}
}

// printJSON writes v as one line, in one write.
func printJSON(w io.Writer, v any) error {
	line, err := json.Marshal(v)
	if err == nil {
		_, err = io.WriteString(w, printable(string(line))+"\n")
	}
	return err
}

// printable escapes what a terminal would obey or hide: control codes, and
// marks that reorder text. The escapes are JSON's, so JSON keeps its meaning.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// word shows a key as it is, or in quotes if it has spaces or needs escapes.
func word(key string) string {
	if quoted := strconv.Quote(key); quoted[1:len(quoted)-1] != key || strings.Contains(key, " ") {
		return quoted
	}
	return key
}

// moment shows t in this machine's zone, in a form that --at reads.
func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 Z07:00") }

// passwords matches a password in a URL, or among settings, with all that might
// belong to it.
var passwords = regexp.MustCompile(`(?is)(:).*(@)|((?:password|pwd)\s*=).*`)

// message makes an error fit to print. An argument in the wrong place is often
// quoted in the error, so any that has a password is shown without it.
func message(text string, args []string) string {
	for _, arg := range args {
		_, value, _ := strings.Cut(arg, "=")
		for _, part := range []string{arg, value} {
			hidden := passwords.ReplaceAllString(part, "${1}${3}xxxxx${2}")
			if hidden != part {
				text = strings.NewReplacer(strconv.Quote(part), strconv.Quote(hidden), part, hidden).Replace(text)
			}
		}
	}
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		lines[i] = printable(strings.TrimLeft(line, "\t"))
	}
	return strings.Join(lines, "\n  ")
}
