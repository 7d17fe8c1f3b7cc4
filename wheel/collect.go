package wheel

import "math"

const (
	// step is the most entries that one call refiles. It trades the longest
	// call, some microseconds, against the number of calls.
	step = 512
	// crowd is the size from which a coarse slot is refiled ahead of time. A
	// smaller one waits for its first deadline, which saves a wake-up.
	crowd = 257
)

// Next returns when Collect next has work, or false if the wheel is empty. That
// is the earliest deadline, or sooner if entries need refiling or were removed.
// A time that has come means that Collect should be called again at once.
// Next takes O(1).
func (w *Wheel[T]) Next() (at int64, ok bool) {
	at = math.MaxInt64
	for level := range uint(levels) {
		if number, ok := w.first(level); ok {
			_, early := w.crowded(level, number)
			at = min(at, early, w.slot(level, number).least)
		}
	}
	return at, w.len > 0
}

// Earliest is [Wheel.Next] without the refiling: a time before which no entry is
// due. It takes O(1).
func (w *Wheel[T]) Earliest() (at int64, ok bool) {
	if s, _ := w.earliest(); s != nil {
		return s.least, true
	}
	return math.MaxInt64, false
}

// Collect removes entries whose deadline is now or earlier, at most limit of
// them, and appends them to dst. It refiles a bounded number of others, so it
// may stop short: it has returned all that is due once Next is later than now.
//
// It costs O(1) per entry returned, plus a look at the entries of the tick that
// now falls in.
func (w *Wheel[T]) Collect(now int64, dst []*Entry[T], limit int) []*Entry[T] {
	budget := step
	for limit > 0 && budget > 0 {
		s, level := w.earliest()
		if s == nil || s.least > now {
			w.cursor = max(w.cursor, now>>tickBits)
			w.cascadeEarly(now, budget)
			break
		}
		w.cursor = max(w.cursor, s.least>>tickBits)
		if level > 0 {
			budget -= w.cascade(s, budget)
			continue
		}
		before := len(dst)
		dst, budget = w.harvest(s, now, dst, limit, budget)
		limit -= len(dst) - before
	}
	return dst
}

// earliest returns the slot that may hold the earliest deadline. Of equals it
// takes the coarser, whose entries may belong among the finer one's.
func (w *Wheel[T]) earliest() (best *slot[T], bestLevel uint) {
	for level := range uint(levels) {
		if number, ok := w.first(level); ok {
			if s := w.slot(level, number); best == nil || s.least <= best.least {
				best, bestLevel = s, level
			}
		}
	}
	return best, bestLevel
}

// harvest takes the due entries from s, the finest slot at the cursor, and
// returns what is left of the budget for refiling.
func (w *Wheel[T]) harvest(s *slot[T], now int64, dst []*Entry[T], limit, budget int) ([]*Entry[T], int) {
	least := int64(math.MaxInt64)
	// From the top down, so that the entry which closes a gap has been seen.
	for p, cell := s.top, s.fill; p != nil; cell = pageSize {
		below := p.below
		fetch(p.cells[max(int(cell)-limit, 0):cell])
		for cell > 0 {
			if limit == 0 || budget == 0 {
				return dst, budget
			}
			cell--
			e := p.cells[cell]
			switch at := e.Deadline(); {
			case at>>tickBits > w.cursor: // postponed since it was filed
				w.unfile(p, cell)
				w.file(e, at)
				budget--
			case at <= now:
				w.unfile(p, cell)
				w.len--
				dst = append(dst, e)
				limit--
			default:
				least = min(least, at)
			}
		}
		p = below
	}
	s.least = least
	return dst, budget
}

// cascade refiles up to budget entries of a coarse slot, and returns how many.
// The cursor must have reached the slot before s, so that none returns to s.
func (w *Wheel[T]) cascade(s *slot[T], budget int) int {
	moved := 0
	for s.top != nil && moved < budget {
		n := min(int(s.fill), budget-moved)
		fetch(s.top.cells[int(s.fill)-n : s.fill])
		for range n {
			e := s.top.cells[s.fill-1]
			w.unfile(s.top, s.fill-1)
			w.file(e, e.Deadline())
		}
		moved += n
	}
	return moved
}

// fetch brings entries into the cache, which those that waited long have left. A
// loop that does nothing but read them lets the processor fetch many at once.
func fetch[T any](entries []*Entry[T]) {
	for _, e := range entries {
		e.Deadline()
	}
}

// crowded returns which of a level's first two slots needs refiling ahead of
// time, and when the next step of that is due, or math.MaxInt64 for neither.
func (w *Wheel[T]) crowded(level uint, first int64) (number, at int64) {
	if level > 0 {
		// The slot after the first is the cursor's own if the ring is nearly
		// round; that one is empty, or it would be the first.
		for number := first; number <= first+1; number++ {
			if w.slot(level, number).len >= crowd {
				return number, max(start(level, number-1), w.resume[level])
			}
		}
	}
	return 0, math.MaxInt64
}

// cascadeEarly takes the steps that are due on crowded slots, and paces the
// next ones to finish in about half the time that is left.
func (w *Wheel[T]) cascadeEarly(now int64, budget int) {
	for level := uint(1); level < levels && budget > 0; level++ {
		first, ok := w.first(level)
		if !ok {
			continue
		}
		number, at := w.crowded(level, first)
		if at > now {
			continue
		}
		s := w.slot(level, number)
		budget -= w.cascade(s, budget)
		w.resume[level] = 0
		// A pause shorter than this would cost more than the step.
		if pause := (start(level, number) - now) / int64(2*(s.len/step+1)); s.len >= crowd && pause > Tick/2 {
			w.resume[level] = now + pause
		}
	}
}
