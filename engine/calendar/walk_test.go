package calendar_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/punctual/punctual/engine/calendar"
	kit "github.com/punctual/punctual/engine/internal/testkit"
)

// seeded returns how many of n random cases to try. The race detector makes each
// far slower, and has nothing to find in them.
func seeded(n int) int {
	if kit.Race {
		return n / 10
	}
	return n
}

// column is a random field: its text, and the values that it was made from.
type column struct {
	text string
	has  [60]bool
	last bool
}

func (c *column) wild() bool { return c.text[0] == '*' || c.text[0] == '?' }

// randomColumn favours the values around near, and is a plain * one time in star.
func randomColumn(r *rand.Rand, low, high, near, star int) (c column) {
	var items []string
	add := func(text string, from, to, step int) {
		items = append(items, text)
		for v := from; v <= to; v += step {
			c.has[v] = true
		}
	}
	if r.IntN(star) == 0 {
		add([]string{"*", "?"}[r.IntN(2)], low, high, 1)
	}
	for len(items) == 0 || r.IntN(4) == 0 {
		from := low + (near-low+r.IntN(3)+high-low)%(high-low+1)
		to, step := from+r.IntN(high-from+1), 1+r.IntN(high-low)
		switch r.IntN(8) {
		case 0:
			add(fmt.Sprintf("*/%d", step), low, high, step)
		case 1:
			add(fmt.Sprintf("%d/%d", from, step), from, high, step)
		case 2:
			add(fmt.Sprintf("%d-%d/%d", from, to, step), from, to, step)
		case 3:
			add(fmt.Sprintf("%d-%d", from, to), from, to, 1)
		case 4:
			add(fmt.Sprint(to), to, to, 1)
		default:
			add(fmt.Sprint(from), from, from, 1)
		}
	}
	c.text = strings.Join(items, ",")
	return c
}

// rule is an expression, with what it means worked out apart from the parser.
type rule struct {
	text                                      string
	second, minute, hour, day, month, weekday column
}

// randomRule returns a rule that is likely to match around the local time near.
func randomRule(r *rand.Rand, near time.Time) *rule {
	u := &rule{
		second:  column{text: "", has: [60]bool{true}},
		minute:  randomColumn(r, 0, 59, r.IntN(4)*15, 8),
		hour:    randomColumn(r, 0, 23, near.Hour(), 8),
		day:     randomColumn(r, 1, 31, near.Day(), 2),
		month:   randomColumn(r, 1, 12, int(near.Month()), 2),
		weekday: randomColumn(r, 0, 7, int(near.Weekday()), 2),
	}
	if r.IntN(4) == 0 {
		u.second = randomColumn(r, 0, 59, 0, 20)
	}
	if u.day.last = r.IntN(6) == 0; u.day.last {
		u.day.text += ",L"
	}
	u.text = strings.Join([]string{u.second.text, u.minute.text, u.hour.text, u.day.text, u.month.text, u.weekday.text}, " ")
	return u
}

// fits reports whether the rule names the minute that wall shows.
func (u *rule) fits(wall time.Time) bool {
	if !u.minute.has[wall.Minute()] || !u.hour.has[wall.Hour()] || !u.month.has[wall.Month()] {
		return false
	}
	day := u.day.has[wall.Day()] || u.day.last && wall.AddDate(0, 0, 1).Day() == 1
	weekday := u.weekday.has[wall.Weekday()] || wall.Weekday() == time.Sunday && u.weekday.has[7]
	if u.day.wild() || u.weekday.wild() {
		return day && weekday
	}
	return day || weekday
}

// tick is one minute of elapsed time.
type tick struct {
	at, wall time.Time // wall is in UTC, with the digits of the local clock
	repeated bool      // the local clock has shown this before
}

// ticks returns the minutes of the three days either side of middle.
func ticks(zone *time.Location, middle time.Time) (all []tick) {
	shown := map[time.Time]bool{}
	for m := -3 * 24 * 60; m < 3*24*60; m++ {
		at := middle.Add(time.Duration(m) * time.Minute).In(zone)
		wall := time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), 0, 0, time.UTC)
		all = append(all, tick{at, wall, shown[wall]})
		shown[wall] = true
	}
	return all
}

// walk returns the rule's runs by the documented rules, and how many of its
// minutes fell in a gap or a repeat.
func (u *rule) walk(minutes []tick) (runs []time.Time, shifted int) {
	fixed := !u.minute.wild() && !u.hour.wild()
	for i, m := range minutes[1:] {
		owed := false
		for skipped := minutes[i].wall.Add(time.Minute); skipped.Before(m.wall); skipped = skipped.Add(time.Minute) {
			if u.fits(skipped) {
				owed = fixed
				shifted++
			}
		}
		fits := u.fits(m.wall)
		if fits && m.repeated {
			fits = !fixed
			shifted++
		}
		if owed && (!fits || !u.second.has[0]) {
			runs = append(runs, m.at)
		}
		for s := 0; fits && s < 60; s++ {
			if u.second.has[s] {
				runs = append(runs, m.at.Add(time.Duration(s)*time.Second))
			}
		}
	}
	return runs, shifted
}

func TestNextAgreesWithAWalk(t *testing.T) {
	for i, c := range []struct {
		zone, at string
		shift    time.Duration // of the clocks at that instant
	}{
		{"America/New_York", "2026-03-08T07:00", time.Hour},
		{"America/New_York", "2026-11-01T06:00", -time.Hour},
		{"Europe/Dublin", "2026-10-25T01:00", -time.Hour}, // its winter is the saving time
		{"Australia/Lord_Howe", "2026-10-03T15:30", 30 * time.Minute},
		{"Australia/Lord_Howe", "2026-04-04T15:00", -30 * time.Minute},
		{"Asia/Kathmandu", "1985-12-31T18:30", 15 * time.Minute},
		{"Pacific/Chatham", "2026-09-26T14:00", time.Hour}, // at 02:45
		{"Antarctica/Troll", "2026-03-29T01:00", 2 * time.Hour},
		{"Antarctica/Troll", "2026-10-25T01:00", -2 * time.Hour},
		{"America/Sao_Paulo", "2018-11-04T03:00", time.Hour},  // no midnight
		{"America/Sao_Paulo", "2018-02-18T02:00", -time.Hour}, // back into the day before
		{"America/Havana", "2026-11-01T05:00", -time.Hour},    // two midnights
		{"America/St_Johns", "2006-10-29T02:31", -time.Hour},  // from 00:01 into the day before
		{"Pacific/Apia", "2011-12-30T10:00", 24 * time.Hour},
		{"Pacific/Kiritimati", "1994-12-31T10:00", 24 * time.Hour}, // a month's last day is skipped
		{"Pacific/Kwajalein", "1969-09-30T13:00", -23 * time.Hour},
		{"America/Ciudad_Juarez", "2022-11-30T06:00", -time.Hour}, // the last entry before its rule
		{"America/New_York", "2038-03-14T07:00", time.Hour},
		{"Europe/Paris", "2040-10-28T01:00", -time.Hour},
		{"Australia/Lord_Howe", "2100-04-03T15:00", -30 * time.Minute},
		{"America/Santiago", "2050-09-04T04:00", time.Hour},
		{"America/New_York", "2040-12-31T12:00", 0},
		{"Australia/Sydney", "2044-12-31T12:00", 0},
		{"UTC", "2028-02-29T00:00", 0},
		{"Europe/Paris", "2100-03-01T00:00", 0},
	} {
		t.Run(c.zone+"/"+c.at, func(t *testing.T) {
			zone := kit.Must(time.LoadLocation(c.zone))
			minutes := ticks(zone, kit.Must(time.Parse("2006-01-02T15:04", c.at)))
			before, after := minutes[len(minutes)/2-1], minutes[len(minutes)/2]
			if shift := after.wall.Sub(before.wall) - time.Minute; shift != c.shift {
				t.Fatalf("the clocks move by %v here, not %v", shift, c.shift)
			}
			random, shifted := rand.New(rand.NewPCG(12, uint64(i))), 0
			for range seeded(100) {
				u := randomRule(random, before.wall)
				runs, n := u.walk(minutes)
				shifted += n
				s, err := calendar.Parse(u.text, zone)
				if err != nil {
					if len(runs) > 0 || !strings.Contains(err.Error(), "never occurs") {
						t.Fatalf("%q: %v", u.text, err)
					}
					continue
				}
				checkRuns(t, random, s, runs, minutes)
			}
			if c.shift != 0 && shifted == 0 && !kit.Race {
				t.Error("no expression named a time in the gap or the repeat")
			}
		})
	}
}

// checkRuns asks for Next from each run, from just before it, from a random instant
// before it, and from the minutes around the transition.
func checkRuns(t *testing.T, random *rand.Rand, s *calendar.Schedule, runs []time.Time, minutes []tick) {
	from, near := minutes[1].at.Add(-1), minutes[len(minutes)/2-130:][:260]
	for _, want := range runs {
		starts := []time.Time{from, want.Add(-1), from.Add(time.Duration(random.Int64N(int64(want.Sub(from)))))}
		for ; len(near) > 0 && near[0].at.Before(want); near = near[1:] {
			starts = append(starts, near[0].at)
		}
		for _, start := range starts {
			if got := s.Next(start); !got.Equal(want) {
				t.Fatalf("%q after %v is %v, want %v", s, start, got, want)
			}
		}
		from = want
	}
	if got := s.Next(from); !got.IsZero() && got.Before(minutes[len(minutes)-1].at.Add(time.Minute)) {
		t.Fatalf("%q after %v is %v, which the walk did not find", s, from, got)
	}
}

// Rare dates lie many transitions away, which a walk of six days cannot show.
func TestRareDatesAgreeWithAWalkByDays(t *testing.T) {
	zone, random := kit.Must(time.LoadLocation("America/New_York")), rand.New(rand.NewPCG(3, 4))
	for range seeded(300) {
		from := time.Date(2000+random.IntN(120), 1, 1+random.IntN(365), 12, 0, 0, 0, zone)
		u := randomRule(random, from)
		u.minute, u.hour = column{has: [60]bool{true}}, column{has: [60]bool{12: true}}
		u.month = randomColumn(random, 1, 12, 2, 1000)
		for _, minute := range []string{"0", "*/60"} {
			s, err := calendar.Parse(strings.Join([]string{minute, "12", u.day.text, u.month.text, u.weekday.text}, " "), zone)
			want := from.AddDate(0, 0, 1)
			for want.Year() < from.Year()+50 && !u.fits(want) {
				want = want.AddDate(0, 0, 1)
			}
			if found := want.Year() < from.Year()+50; found != (err == nil) || found && !s.Next(from).Equal(want) {
				t.Fatalf("%v (%v) after %v: want %v", s, err, from, want)
			}
		}
	}
}
