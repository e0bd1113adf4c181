package plan

import "time"

// sleeper is anything that can ask to be looked at again at some time.
type sleeper interface {
	wake(w *World)
}

type timer struct {
	queuePosition
	at      time.Time
	sleeper sleeper
}

func (t *timer) before(other *timer) bool { return t.at.Before(other.at) }

// timers holds at most one timer for each sleeper.
type timers struct {
	queue     queue[*timer]
	bySleeper map[sleeper]*timer
}

func newTimers() timers { return timers{bySleeper: map[sleeper]*timer{}} }

func (t *timers) set(s sleeper, at time.Time) {
	t.cancel(s)
	t.bySleeper[s] = &timer{at: at, sleeper: s}
	t.queue.push(t.bySleeper[s])
}

func (t *timers) cancel(s sleeper) {
	if old := t.bySleeper[s]; old != nil {
		t.queue.remove(old)
		delete(t.bySleeper, s)
	}
}

func (t *timers) next() (time.Time, bool) {
	if t.queue.len() == 0 {
		return time.Time{}, false
	}
	return t.queue.first().at, true
}

func (w *World) fireTimers() {
	for at, ok := w.timers.next(); ok && !at.After(w.now); at, ok = w.timers.next() {
		due := w.timers.queue.first().sleeper
		w.timers.cancel(due)
		due.wake(w)
	}
}
