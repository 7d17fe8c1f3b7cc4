// Package calendar reads cron expressions and finds their next time, in any
// zone and across daylight saving. It reads no clock to do so and runs nothing:
// give [Schedule.Next] to a plan of package executor.
//
// # Expressions
//
// An expression has five fields, or six with the second first:
//
//	second        0-59 (0 if left out)
//	minute        0-59
//	hour          0-23
//	day of month  1-31, or L for the last
//	month         1-12, or JAN-DEC
//	day of week   0-7, or SUN-SAT; 0 and 7 are both Sunday
//
// A field is a list, with commas, of values (5), ranges (MON-FRI) and * or ? for
// all values. Each may have a step: */15, 8-18/2, or 5/15 for 5-59/15. Names may
// be in any letter case, and longer than three letters. SUN at the end of a range
// is 7. The shorthands are @hourly, @daily or @midnight, @weekly, @monthly, and
// @yearly or @annually. A prefix such as CRON_TZ=Europe/Paris or TZ=UTC gives the
// zone.
//
// If either day field begins with * or ?, a day must match both. Otherwise it
// may match either, as in Vixie cron.
//
// # Daylight saving
//
// If the minute or the hour field begins with * or ?, as in @hourly, the schedule
// follows elapsed time. It matches every instant whose local time fits: both
// copies of a repeated hour, and nothing in a gap.
//
// Any other schedule names fixed times. Those in a gap make one run, at the
// gap's end. Those in a repeated hour run in its first copy only.
package calendar
