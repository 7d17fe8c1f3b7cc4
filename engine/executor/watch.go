package executor

import "context"

// watch cancels the tasks of one stripe that share the Done channel of a
// WithContext. context.AfterFunc starts a goroutine for each registration when
// the context ends, so a million tasks must not make a million registrations.
//
// A watch is in its stripe's map exactly while it has tasks.
type watch struct {
	stripe *stripe         // constant
	ended  <-chan struct{} // constant

	// Guarded by stripe.mu.
	tasks []*task
	stop  func() bool // nil until start has registered
}

// isClosed reports whether c is closed. A nil channel never is.
func isClosed(c <-chan struct{}) bool {
	if c == nil {
		return false
	}
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// abandonedLocked reports whether the task's WithContext has ended. The watch
// hears of that a little later, which is too late to keep a run from starting.
func (t *task) abandonedLocked() bool {
	return t.details != nil && t.details.watch != nil && isClosed(t.details.watch.ended)
}

// watchLocked has t cancelled when ended is closed, unless that is nil. If this
// takes a new watch it returns it, and the caller starts it after unlocking.
func (s *stripe) watchLocked(t *task, ended <-chan struct{}) (fresh *watch) {
	if ended == nil {
		return nil
	}
	w := s.watches[ended]
	if w == nil {
		if s.watches == nil {
			s.watches = map[<-chan struct{}]*watch{}
		}
		w = &watch{stripe: s, ended: ended}
		s.watches[ended], fresh = w, w
	}
	t.details.watch, t.details.watchIndex = w, len(w.tasks)
	w.tasks = append(w.tasks, t)
	return fresh
}

// unwatchLocked takes t, which has details, out of its watch if it has one.
func (s *stripe) unwatchLocked(t *task) {
	w := t.details.watch
	if w == nil {
		return
	}
	i, last := t.details.watchIndex, len(w.tasks)-1
	w.tasks[last].details.watchIndex = i
	w.tasks[i] = w.tasks[last]
	w.tasks[last] = nil
	if w.tasks = w.tasks[:last]; last > 0 {
		return
	}
	delete(s.watches, w.ended)
	if len(s.watches) == 0 {
		s.watches = nil // a map never shrinks
	}
	if w.stop != nil {
		s.unwatch = append(s.unwatch, w.stop)
	}
}

// start registers a new watch with its context.
func (w *watch) start(ctx context.Context) {
	stop := context.AfterFunc(ctx, w.cancelAll)
	s := w.stripe
	s.mu.Lock()
	defer s.unlock()
	if w.stop = stop; len(w.tasks) == 0 { // they were all settled meanwhile
		s.unwatch = append(s.unwatch, stop)
	}
}

func (w *watch) cancelAll() {
	var runs []*runContext
	w.stripe.mu.Lock()
	// Backwards, because settling a task moves the last one into its place.
	for i := len(w.tasks) - 1; i >= 0; i-- {
		if run := w.tasks[i].cancelLocked(); run != nil {
			runs = append(runs, run)
		}
	}
	w.stripe.unlock()
	for _, run := range runs {
		run.end(byCancel)
	}
}
