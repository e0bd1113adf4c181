package plan

import (
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// attempt is one that is not settled. It holds its slots until it is, even if its instance was cleared.
type attempt struct {
	id          int64
	instance    *instance
	queue, pool string
	poolSlots   int
	queuedAt    time.Time
	// condition is set while it is waiting, and watches are the runs that the condition is about.
	condition    *flow.Condition
	watches      []*watch
	watchedTasks []string
}

func newAttempt(i *instance) *attempt {
	return &attempt{instance: i, queue: i.node.Queue, pool: i.node.Pool, poolSlots: poolSlotsOf(i.node)}
}

func poolSlotsOf(node *flow.Node) int {
	if node.Kind == flow.KindWait {
		return 0
	}
	return node.PoolSlots
}

func (a *attempt) limits() []*limit {
	switch chain, node := chainOf(a.instance.run), a.instance.node; {
	case a.poolSlots == 0:
		return chain.waitLimits
	case node != nil && node.IsSensor:
		return chain.sensorLimits
	default:
		return chain.limits
	}
}

func (w *World) start(a *attempt) {
	i, r := a.instance, a.instance.run
	a.id, a.queuedAt = w.TakeAttemptID(), w.now
	w.leaveLane(i)
	w.hold(a)
	w.relyOnParents(i)
	w.touchedInstances.add(i)
	i.TryNumber++
	if i.node.Streaming {
		i.MaxTries = i.TryNumber // Every try of a stream is followed by another, and the task must know that.
	}
	i.State = flow.Queued
	i.AttemptID = a.id
	i.Wait = flow.Reason{}
	i.RetryAt = nil
	i.EndedAt = nil
	if i.SensingSince == nil && (i.node.IsSensor || i.node.Kind == flow.KindWait) {
		i.SensingSince = new(w.now)
	}
	if i.MapIndex == flow.Unmapped {
		w.tellWatchers(r, i.TaskID, flow.States(0).With(flow.Running))
	}

	admission := flow.Admission{Spec: flow.NewSpec(r.version, &r.Run, &i.Instance), Attempt: flow.Attempt{
		ID: a.id, InstanceID: i.ID, RunID: r.ID, DeployID: r.DeployID, TryNumber: i.TryNumber, State: flow.AttemptQueued,
		Queue: a.queue, Pool: a.pool, PoolSlots: a.poolSlots, QueuedAt: w.now,
	}}
	admission.Spec.Context.BaseURL = w.BaseURL
	admission.Spec.Context.GaplessSources = i.task().gaplessSources()
	admission.Spec.Context.NoCallbacks = w.isSilent(i)
	if i.node.Kind != flow.KindPython { // A Python task's image decides its runtime.
		admission.Attempt.Runtime = new(r.version.DAG.LoadedBy())
	}
	if condition := admission.Spec.Condition; admission.Spec.NeedsRendering() || condition != nil && condition.Launch != nil {
		admission.Attempt.State = flow.AttemptPreparing
	} else if condition != nil {
		admission.Attempt.State = flow.AttemptWaiting
		admission.Attempt.WaitsFor = condition
		admission.Attempt.StartedAt = new(w.now)
		w.await(a, condition)
	}
	w.out.Admitted = append(w.out.Admitted, admission)
}

func (w *World) hold(a *attempt) {
	a.instance.run.attempts[a.instance.ID] = a
	for _, limit := range a.limits() {
		subject, amount := limit.share(a)
		w.used[capKey{limit, subject}] += amount
	}
}

func (w *World) release(a *attempt) {
	delete(a.instance.run.attempts, a.instance.ID)
	w.stopWaiting(a)
	for _, limit := range a.limits() {
		subject, amount := limit.share(a)
		key := capKey{limit, subject}
		w.used[key] -= amount
		if w.used[key] == 0 {
			delete(w.used, key)
		}
		if w.waiting[key] != nil {
			w.freed.add(key)
		}
	}
}

// PutResults passes on attempts that have ended.
func (w *World) PutResults(attempts []flow.Attempt) { w.results = append(w.results, attempts...) }

// settle frees an ended attempt's slots, and moves its instance on unless a person already has.
func (w *World) settle(ended flow.Attempt) {
	r := w.runs[ended.RunID]
	if r == nil { // the run was abandoned, as its version cannot be read
		w.out.Settled = append(w.out.Settled, ended.ID)
		return
	}
	a := r.attempts[ended.InstanceID]
	if a == nil || a.id != ended.ID {
		return
	}
	w.out.Settled = append(w.out.Settled, a.id)
	w.moveOn(a, &ended)
}

func (w *World) moveOn(a *attempt, ended *flow.Attempt) {
	i, r := a.instance, a.instance.run
	w.release(a)
	w.out.Revisions[r.ID] = r.Revision
	w.touchedRuns.add(r)
	w.mayHaveStalled(r)
	if i.node == nil {
		return
	}
	w.dirtyInstances.add(i)
	if i.AttemptID != a.id || !i.State.Active() {
		if i.AttemptID == a.id && i.State == flow.Failed {
			w.announce(i, ended) // it was failed while it ran
		}
		return
	}
	w.touchedInstances.add(i)
	if ended.MapLabel != "" {
		i.MapLabel = ended.MapLabel
	}
	tryNumber := i.TryNumber
	switch {
	case i.node.Streaming:
		restart(&i.Instance, ended, w.now)
	case ended.Outcome == flow.UpForReschedule:
		i.TryNumber = i.TryNumber - 1
		i.Pokes = i.Pokes + 1
		i.UnstartedSince = nil
		i.State = flow.UpForReschedule
		i.RetryAt = new(flow.Instant(w.now.Add(ended.PokeAgainIn.Duration())))
	case ended.Outcome != flow.Failed:
		i.Skips = ended.Skips
		i.task().took(ended)
		w.end(i, ended.Outcome, flow.Reason{})
	case !retry(&i.Instance, i.node.Task, ended.Blame, w.now):
		w.end(i, flow.Failed, flow.Reason{})
	}
	if i.TryNumber == tryNumber { // a try that was given back is no news
		w.announce(i, ended)
	}
}
