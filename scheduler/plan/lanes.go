package plan

import (
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// admission hands out slots.
//
// Instances that are under exactly the same caps share a lane. A lane that cannot move waits at the cap
// that stops it, and is looked at again only when that cap has room. So blocked work costs nothing, hides
// nothing behind it, and moves between caps as a whole.
type admission struct {
	pools, queueSlots map[string]int
	anyQueueSlots     int

	used    map[capKey]int
	waiting map[capKey]*queue[*lane]
	// freed holds the caps that have gained room since the last step.
	freed worklist[capKey]

	lanes      map[laneKey]*lane
	candidates queue[*lane]
}

func newAdmission() admission {
	return admission{used: map[capKey]int{}, waiting: map[capKey]*queue[*lane]{}, lanes: map[laneKey]*lane{}}
}

type laneKey struct {
	runID       int64
	queue, pool string
	poolSlots   int
	sensor      bool
	// taskID is set only for a task with a limit of its own.
	taskID string
}

type lane struct {
	place
	key       laneKey
	instances queue[*instance]
	// in is the queue that holds the lane: the candidates, or those that wait at the cap stoppedBy.
	in        *queue[*lane]
	stoppedBy capKey
	// stoppedAt is when a cap other than the workers' last stopped it.
	stoppedAt time.Time

	// reason is why the lane waits and shown what its instances say, all but the newcomers.
	reason, shown flow.Reason
	newcomers     []*instance
	nextShowing   time.Time
}

func (l *lane) before(other *lane) bool { return l.instances.first().before(other.instances.first()) }

func (l *lane) wake(w *World) { w.show(l) }

func (w *World) joinLane(i *instance) {
	if i.lane != nil {
		w.offer(i.lane) // what had it looked at again may have changed a cap's size
		return
	}
	key := laneKey{runID: i.run.ID, queue: i.node.Queue, pool: i.node.Pool, poolSlots: poolSlotsOf(i.node), sensor: i.node.IsSensor}
	if i.node.MaxActivePerDAG != nil || i.node.MaxActivePerRun != nil {
		key.taskID = i.TaskID
	}
	l := w.lanes[key]
	if l == nil {
		l = &lane{key: key}
		w.lanes[key] = l
	}
	w.unqueue(l)
	i.lane, i.readyAt, l.newcomers = l, w.now, append(l.newcomers, i)
	l.instances.push(i)
	w.offer(l)
}

func (w *World) leaveLane(i *instance) {
	l := i.lane
	if l == nil {
		return
	}
	w.unqueue(l)
	l.instances.remove(i)
	i.lane = nil
	if l.instances.len() > 0 {
		w.offer(l)
		return
	}
	w.timers.cancel(l)
	delete(w.lanes, l.key)
}

// offer makes a lane a candidate for the next slot.
func (w *World) offer(l *lane) {
	w.unqueue(l)
	l.in = &w.candidates
	l.in.push(l)
}

func (w *World) unqueue(l *lane) {
	if l.in == nil {
		return
	}
	l.in.remove(l)
	if l.in.len() == 0 && l.in != &w.candidates {
		delete(w.waiting, l.stoppedBy)
	}
	l.in = nil
}

// admit starts attempts, best first, until every lane waits at a cap.
func (w *World) admit() {
	// opener holds, for a lane called from a cap's waiting list, that cap. The next in its list is called
	// only after this one has been dealt with, and only if there is still room.
	opener := map[*lane]capKey{}
	callNext := func(key capKey) {
		if list := w.waiting[key]; list != nil && w.used[key] < key.limit.capacity(w, list.first().instances.first()) {
			opener[list.first()] = key
			w.offer(list.first())
		}
	}
	w.freed.drain(callNext)

	var stopped []*lane
	for w.candidates.len() > 0 {
		l := w.candidates.first()
		if a := newAttempt(l.instances.first()); w.fits(l, a) {
			w.start(a)
		} else {
			w.unqueue(l)
			stopped = append(stopped, l)
		}
		if key, called := opener[l]; called {
			delete(opener, l)
			callNext(key)
		}
	}
	for _, l := range stopped {
		if w.waiting[l.stoppedBy] == nil {
			w.waiting[l.stoppedBy] = &queue[*lane]{}
		}
		l.in = w.waiting[l.stoppedBy]
		l.in.push(l)
		w.show(l)
	}
}

// fits checks an attempt against its chain's limits, and notes on the lane the first that stops it.
func (w *World) fits(l *lane, a *attempt) bool {
	for _, limit := range a.limits() {
		subject, amount := limit.share(a)
		key := capKey{limit, subject}
		if capacity := limit.capacity(w, a.instance); w.used[key]+amount > capacity {
			if !l.stoppedBy.limit.ofWorkers() {
				l.stoppedAt = w.now
			}
			l.stoppedBy = key
			l.reason = limit.reason(a.instance, capacity)
			return false
		}
	}
	return true
}

// showingCost spaces out the rewriting of a lane's reasons by its length. A long lane that two caps stop by
// turns would otherwise rewrite every row for each attempt.
const showingCost = 10 * time.Millisecond

// show copies the lane's reason to its instances.
func (w *World) show(l *lane) {
	explain := l.newcomers
	l.newcomers = nil
	if l.reason != l.shown {
		if l.nextShowing.After(w.now) {
			w.timers.set(l, l.nextShowing)
		} else {
			explain, l.shown = l.instances.items, l.reason
			l.nextShowing = w.now.Add(showingCost * time.Duration(l.instances.len()))
		}
	}
	for _, i := range explain {
		if i.lane == l {
			i.Wait = l.shown
			w.touchedInstances.add(i)
		}
	}
}
