package inspect

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"path"
	"sync"
	"time"
)

//go:embed page.html
var pageSource string

// page is parsed on first use, so that a program that never shows it pays nothing.
var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"count":    func(n int) string { return withCommas(uint64(n)) },
		"total":    withCommas,
		"short":    short,
		"bound":    bound,
		"relative": relative,
		"base":     path.Base,
	}).Parse(pageSource))
})

func withCommas(n uint64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}

// short spells d, which is not negative: with three digits, from a minute on in
// whole seconds, and from two days on in whole days.
func short(d time.Duration) string {
	const day = 24 * time.Hour
	if d >= 2*day {
		return withCommas(uint64(d/day)) + " days"
	}
	if d >= time.Minute {
		return d.Truncate(time.Second).String()
	}
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

// bound spells the upper bound of a bucket of [engine.Histogram].
func bound(d time.Duration) string {
	if d == math.MaxInt64 {
		return "over 16.8s"
	}
	return "≤ " + short(d)
}

// relative spells how far t is from now.
func relative(now, t time.Time) string {
	if t.Before(now) {
		return short(now.Sub(t)) + " ago"
	}
	return "in " + short(t.Sub(now))
}
