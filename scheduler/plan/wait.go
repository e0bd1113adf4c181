package plan

import (
	"fmt"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// finding is how a condition stands: it has a result, or a reason to go on waiting.
type finding struct {
	result *flow.Result
	reason flow.Reason
	// recheck is when it will hold, if only time stands in the way.
	recheck time.Time
}

func met(format string, args ...any) finding {
	return finding{result: &flow.Result{Outcome: flow.Success, Message: fmt.Sprintf(format, args...)}}
}

func (a *attempt) wake(w *World) { w.dirtyWaits.add(a) }

// PutConditions passes on attempts that have begun to wait. It ignores any other.
func (w *World) PutConditions(attempts []flow.Attempt) {
	for _, stored := range attempts {
		if r := w.runs[stored.RunID]; r != nil && stored.State == flow.AttemptWaiting {
			if a := r.attempts[stored.InstanceID]; a != nil && a.id == stored.ID && a.condition == nil {
				w.await(a, stored.WaitsFor)
			}
		}
	}
}

func (w *World) await(a *attempt, condition *flow.Condition) {
	a.condition = condition
	if condition.External != nil {
		w.startWatching(a)
	}
	w.dirtyWaits.add(a)
}

func (w *World) stopWaiting(a *attempt) {
	w.timers.cancel(a)
	w.stopWatching(a)
	a.condition = nil
}

// checkWait ends a waiting attempt if it can, and else says what it waits for.
func (w *World) checkWait(a *attempt) {
	i := a.instance
	if a.condition == nil || i.AttemptID != a.id || !i.State.Active() {
		return
	}
	found := w.examine(a)
	if found.result == nil && found.reason.Code == "" {
		return // the scheduler has yet to read the run
	}
	deadline, overdue := a.deadline()
	if found.result == nil && overdue != nil && !deadline.After(w.now) {
		overdue.Message += "; " + found.reason.Text
		found.result = overdue
	}
	if found.result != nil {
		w.conclude(a, *found.result)
		return
	}
	i.State, i.Wait = flow.Deferred, found.reason
	w.touchedInstances.add(i)
	i.run.waitsForOthers = i.run.waitsForOthers || waitsForOthers(i.Wait)
	w.mayHaveStalled(i.run)
	if !found.recheck.IsZero() && (overdue == nil || found.recheck.Before(deadline)) {
		w.timers.set(a, found.recheck)
	} else if overdue != nil {
		w.timers.set(a, deadline)
	}
}

func (w *World) examine(a *attempt) finding {
	c, r := a.condition, a.instance.run
	var until time.Time
	switch {
	case c.External != nil:
		return w.examineRuns(a)
	case c.Marker != nil:
		return met("clearing this task also clears %s of %s", c.Marker.TaskID, c.Marker.DAGID)
	case c.Until != nil:
		until = *c.Until
	case c.For != nil:
		until = a.queuedAt.Add(c.For.Duration())
	case c.AfterDue != nil && r.IntervalEnd != nil:
		until = r.IntervalEnd.Add(c.AfterDue.Duration())
	case c.AfterDue != nil:
		until = r.RunAfter.Add(c.AfterDue.Duration())
	}
	if until.After(w.now) {
		return finding{reason: flow.Reasonf(flow.WaitTime, "it waits until %s", stamp(until)), recheck: until}
	}
	return met("it is past %s", stamp(until))
}

// deadline gives the earlier of the sensor's timeout and the task's, with the result that it brings, or nil.
func (a *attempt) deadline() (at time.Time, result *flow.Result) {
	i := a.instance
	if timeout := a.condition.Timeout.Duration(); timeout > 0 && i.SensingSince != nil {
		at = i.SensingSince.Add(timeout)
		result = new(flow.Failure(flow.CauseTimedOut, flow.BlameFinal, fmt.Sprintf("the sensor's timeout of %s has passed", timeout)))
	}
	if timeout := i.node.ExecutionTimeout; timeout != nil && (result == nil || a.queuedAt.Add(timeout.Duration()).Before(at)) {
		at = a.queuedAt.Add(timeout.Duration())
		result = new(flow.Failure(flow.CauseTimedOut, flow.BlameTask, fmt.Sprintf("its execution_timeout of %s has passed", timeout.Duration())))
	}
	return at, result
}

func (w *World) conclude(a *attempt, result flow.Result) {
	if result.Outcome == flow.Failed && a.condition.SoftFail {
		result = flow.Result{Outcome: flow.Skipped, Message: result.Message + " (soft_fail)"}
	}
	ended := flow.Attempt{ID: a.id, Queue: a.queue, StartedAt: &a.queuedAt, EndedAt: new(w.now), Result: result}
	w.relyOnWatches(a.watches)
	w.out.Concluded = append(w.out.Concluded, ended)
	w.moveOn(a, &ended)
}
