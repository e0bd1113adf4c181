package plan

import "github.com/medusa-scheduler/medusa/internal/flow"

// attempt is one that is not settled. It holds its slots until it is, even if its instance was cleared.
type attempt struct {
	id          int64
	instance    *instance
	queue, pool string
	poolSlots   int
}

func newAttempt(i *instance) *attempt {
	return &attempt{instance: i, queue: i.node.Queue, pool: i.node.Pool, poolSlots: i.node.PoolSlots}
}

func (w *World) start(a *attempt) {
	i, r := a.instance, a.instance.run
	w.lastAttemptID++
	a.id = w.lastAttemptID
	w.leaveLane(i)
	w.hold(a)
	w.touchedInstances.add(i)
	i.TryNumber++
	i.State, i.AttemptID, i.Wait, i.RetryAt, i.EndedAt = flow.Queued, a.id, flow.Reason{}, nil, nil

	admission := flow.Admission{Spec: flow.NewSpec(r.version, &r.Run, &i.Instance), Attempt: flow.Attempt{
		ID: a.id, InstanceID: i.ID, RunID: r.ID, DeployID: r.DeployID, TryNumber: i.TryNumber, State: flow.AttemptQueued,
		Queue: a.queue, Pool: a.pool, PoolSlots: a.poolSlots, QueuedAt: w.now,
	}}
	if admission.Spec.NeedsRendering() {
		admission.Attempt.State = flow.AttemptPreparing
	}
	w.out.Admitted = append(w.out.Admitted, admission)
}

func (w *World) hold(a *attempt) {
	a.instance.run.attempts[a.instance.ID] = a
	for _, limit := range chainOf(a.instance.run).limits {
		subject, amount := limit.share(a)
		w.used[capKey{limit, subject}] += amount
	}
}

func (w *World) release(a *attempt) {
	delete(a.instance.run.attempts, a.instance.ID)
	for _, limit := range chainOf(a.instance.run).limits {
		subject, amount := limit.share(a)
		key := capKey{limit, subject}
		if w.used[key] -= amount; w.used[key] == 0 {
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
	w.release(a)
	w.out.Settled, w.out.Revisions[r.ID] = append(w.out.Settled, a.id), r.Revision
	w.touchedRuns.add(r)
	i := a.instance
	if i.node == nil {
		return
	}
	w.dirtyInstances.add(i)
	if i.AttemptID != a.id || !i.State.Active() {
		return
	}
	if ended.Outcome != flow.Failed {
		i.Skips = ended.Skips
		w.end(i, ended.Outcome, flow.Reason{})
	} else if retry(&i.Instance, i.node.Task, ended.Blame, w.now) {
		w.touchedInstances.add(i)
	} else {
		w.end(i, flow.Failed, flow.Reason{})
	}
}
