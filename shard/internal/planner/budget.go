package planner

import (
	"time"

	"github.com/punctual/punctual/internal/clock"
)

// ShortSpan divides timers in two. Whoever arms one for less than this has asked
// for precision, and pays for its wake-ups.
const ShortSpan = int64(2 * time.Millisecond)

// A wake-up costs as much CPU as firing dozens of timers, so rounds are rationed.
// Each uses up a stretch of time, and timers wait while time is owed. Unused time is
// saved up to a limit, so sparse timers never wait, even when a few come together.
const (
	// The most that merging adds to a timer. The promise for a long one is 500 µs,
	// but the last 100 would save few rounds.
	longMerge  = int64(400 * time.Microsecond)
	shortMerge = int64(100 * time.Microsecond)

	// roundPrice is the time that a round uses up. Package time wakes at most once
	// a millisecond, but each of its wake-ups costs more than twice as much.
	roundPrice = int64(500 * time.Microsecond)
	// timerCredit comes off that price for each timer that the round fires. It
	// spends the CPU that is saved by starting no goroutine for the timer.
	timerCredit = int64(34 * time.Microsecond)
	// creditRounds is how many rounds the credit is averaged over. Without that, a full
	// round would buy an early and nearly empty one, which would be followed by a long
	// wait. Even gaps are more punctual for the same number of rounds.
	creditRounds = 8
	// leastPrice bounds the rounds to about 6,500 a second, past which they would take
	// more CPU than the lateness they save is worth.
	leastPrice = int64(155 * time.Microsecond)
	// awakePrice is the price of a round on a thread that was awake already.
	awakePrice = int64(25 * time.Microsecond)

	// savedRounds is how many rounds can be saved up.
	savedRounds = 8
)

// budget holds two accounts, each as the time until which it is in debt.
type budget struct {
	long, short int64

	credit int64 // the moving average of what recent rounds have earned

	// The round that is to be charged.
	began    int64 // 0 for none
	forShort bool
	awake    bool
}

// begin notes a round that an alarm started on schedule.
func (b *budget) begin(now int64, forShort, awake bool) {
	b.began, b.forShort, b.awake = now, forShort, awake
}

// charge pays for the round that began last.
func (b *budget) charge(w Work, now int64) {
	if b.began == 0 {
		return
	}
	price := roundPrice
	if w.Woke {
		price *= 2
	}
	earned := min(int64(w.Fired)*timerCredit, 4*roundPrice) // so that a burst is soon forgotten
	b.credit += (earned - b.credit) / creditRounds
	price = max(price-b.credit, leastPrice)
	if b.awake {
		price = awakePrice
	}
	b.long = min(max(b.long, b.began-savedRounds*roundPrice)+price, now+longMerge)
	if b.forShort {
		b.short = min(max(b.short, b.began-savedRounds*shortMerge)+min(price, shortMerge), now+shortMerge)
	}
	b.began = 0
}

// merge returns when to make the round that the shards need.
func (p *Planner) merge() int64 {
	by := p.need.By()
	switch slack := p.options.Slack; {
	case by == Now || by == clock.Never || slack == 0 && p.options.Spin > 0:
		return by
	case slack > 0: // the first point of a grid that is not before by
		return clock.NextTick(0, by-1, time.Duration(slack))
	}
	return min(delay(p.need.Long, p.budget.long, longMerge), delay(p.need.Short, p.budget.short, shortMerge))
}

// delay puts a deadline off until a debt is paid, by no more than most.
func delay(deadline, paid, most int64) int64 {
	return deadline + min(max(paid-deadline, 0), most)
}
