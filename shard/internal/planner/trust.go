package planner

const (
	// idleRounds is how many rounds the poller must start on time before Timer is
	// left unset. Fewer would save CPU after a hiccup, and be late more often in a
	// process that is busy by turns.
	idleRounds = 8
	// busyRounds is how many rounds in a row Timer must win before the poller's
	// timerfd is left unset, which saves a busy process an interrupt for each. The
	// first round after the process turns idle is then up to a millisecond late.
	busyRounds = 16
)

// trust is what recent rounds have shown of the process.
type trust struct {
	onTime    int // rounds since the last late one that Timer was not needed for
	timerWins int // rounds in a row that Timer started on time, ahead of the poller
}

// learn notes that the alarm a started a round, late by so much.
func (t *trust) learn(a Alarm, late int64, staffed bool) {
	switch {
	case late >= guardLeast:
		*t = trust{}
	case a.OfRuntime() && staffed:
		if t.timerWins = min(t.timerWins+1, busyRounds); t.busy() {
			t.onTime = 0
		}
	default:
		t.onTime, t.timerWins = min(t.onTime+1, idleRounds), 0
	}
}

// doubt makes a new poller prove itself, since rounds at rest say nothing of it.
func (t *trust) doubt() { t.onTime, t.timerWins = min(t.onTime, idleRounds-1), 0 }

// idle reports whether a thread has been there to poll.
func (t *trust) idle() bool { return t.onTime == idleRounds }

// busy reports whether processors have been passing through the scheduler all the time.
func (t *trust) busy() bool { return t.timerWins == busyRounds }
