package calendar

import "time"

const (
	secondsPerDay = 24 * 60 * 60
	leapYear      = 2000
)

// pattern is the local times that an expression names. It knows of no zone. A
// local time is the Unix time at which a clock in UTC shows the same digits.
type pattern struct {
	seconds, minutes, hours set
	days, months, weekdays  set
	eitherDay               bool // a day need match only one of days and weekdays
}

// possible reports whether any date matches. Every date, 29 February included,
// falls on every day of the week within 40 years, so weekdays rule out nothing.
func (p *pattern) possible() bool {
	if p.eitherDay {
		return true
	}
	for m := p.months.from(1); m != none; m = p.months.from(m + 1) {
		if _, length := monthOf(leapYear, m); p.days.from(lastDay) <= length {
			return true
		}
	}
	return false
}

// next returns the first matching local time that is from or later. The pattern
// must be possible.
func (p *pattern) next(from int64) int64 {
	t := time.Unix(from, 0).UTC()
	year, m, day := t.Date()
	passed := int((from%secondsPerDay + secondsPerDay) % secondsPerDay) // since midnight
	clock, today := p.nextClock(passed/3600, passed/60%60, passed%60)
	switch {
	case !today:
		day++
	case p.months.has(int(m)) && p.days.has(day) && p.weekdays.has(int(t.Weekday())):
		return from + int64(clock-passed) // the usual case, which needs no search for a date
	}
	midnight := p.nextDate(year, int(m), day)
	if midnight > from {
		clock, _ = p.nextClock(0, 0, 0)
	}
	return midnight + int64(clock)
}

// nextClock returns the first matching time of day that is h:m:s or later, in
// seconds since midnight, or false if the day has none left.
func (p *pattern) nextClock(h, m, s int) (int, bool) {
	if p.hours.has(h) {
		if next := p.seconds.from(s); next != none && p.minutes.has(m) {
			return h*3600 + m*60 + next, true
		}
		if next := p.minutes.from(m + 1); next != none {
			return h*3600 + next*60 + p.seconds.from(0), true
		}
	}
	next := p.hours.from(h + 1)
	return next*3600 + p.minutes.from(0)*60 + p.seconds.from(0), next != none
}

// nextDate returns the midnight that starts the first matching date, from the
// given one on. day may be past the end of the month.
func (p *pattern) nextDate(year, m, day int) int64 {
	for {
		if p.months.has(m) {
			first, length := monthOf(year, m)
			if next := p.daysIn(first.Weekday(), length).from(day); next <= length {
				return first.Unix() + int64(next-1)*secondsPerDay
			}
		}
		day = 1
		if m = p.months.from(m + 1); m == none {
			year, m = year+1, p.months.from(1)
		}
	}
}

// daysIn returns the matching days of a month that has the given length and
// starts on the given weekday. Values outside 1 to length mean nothing.
func (p *pattern) daysIn(start time.Weekday, length int) set {
	byDate := p.days
	if p.days.has(lastDay) {
		byDate |= 1 << length
	}
	// Multiplying lays six copies of the week side by side. The shifts then put
	// the month's first weekday at bit 1.
	const sixWeeks = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28 | 1<<35
	byWeekday := (p.weekdays * sixWeeks) >> start << 1
	if p.eitherDay {
		return byDate | byWeekday
	}
	return byDate & byWeekday
}

// monthOf returns a month's first midnight, and its number of days.
func monthOf(year, m int) (first time.Time, length int) {
	first = time.Date(year, time.Month(m), 1, 0, 0, 0, 0, time.UTC)
	following := time.Date(year, time.Month(m+1), 1, 0, 0, 0, 0, time.UTC)
	return first, int((following.Unix() - first.Unix()) / secondsPerDay)
}
