// Package spelling reads numbers, rates, percentages and durations as people
// type them, for the project's commands.
//
// A parser never guesses: text with two readings, such as 100.000 or a
// duration without a unit, is an error that shows how to write each.
package spelling
