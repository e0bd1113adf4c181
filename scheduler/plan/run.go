package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

type run struct {
	flow.Run
	place
	storedState flow.State
	storedWait  flow.Reason
	dag         *dag
	version     *flow.Version
	backfill    *flow.Backfill
	inLine      bool
	// waitsForOthers is set once any instance has waited for another run.
	waitsForOthers bool

	// tasks is indexed like the graph's nodes.
	tasks      []task
	unfinished int
	// attempts holds those that are not settled, by the id of their instance.
	attempts map[int64]*attempt
	// branchedAway gives, for a task that a branch did not choose, that branch.
	branchedAway map[instanceKey]string
	// failure is the first instance that has failed, or nil.
	failure *instance
	past    *flow.Past
}

func (r *run) wake(w *World) { w.dirtyRuns.add(r) }

// date puts a run after its past, however late that one was triggered.
func (r *run) date() time.Time { return *cmp.Or(r.LogicalDate, &r.RunAfter) }

func (r *run) before(other *run) bool {
	if r.backfill != nil && r.backfill.Backwards {
		r, other = other, r
	}
	return cmp.Or(r.date().Compare(other.date()), cmp.Compare(r.ID, other.ID)) < 0
}

// PutRun adds a run or replaces it. Its DAG must have been put, and its version must not be nil.
func (w *World) PutRun(snapshot flow.RunSnapshot) {
	if old := w.runs[snapshot.Run.ID]; old != nil {
		w.forget(old)
	}
	graph := snapshot.Version.Graph
	r := &run{
		Run: snapshot.Run, storedState: snapshot.Run.State, storedWait: snapshot.Run.Wait,
		dag: w.dags[snapshot.Run.DAGID], version: snapshot.Version, backfill: snapshot.Backfill,
		tasks: make([]task, len(graph.Nodes)), attempts: map[int64]*attempt{}, branchedAway: map[instanceKey]string{},
	}
	for _, node := range graph.Nodes {
		r.tasks[node.Index] = task{run: r, node: node, bound: snapshot.Bound[node.ID]}
	}
	w.runs[r.ID], r.dag.runs[r.ID] = r, r
	if r.State == flow.Running {
		r.lineup().running[r] = true
	}
	byID := make(map[int64]*instance, len(snapshot.Instances))
	for _, stored := range snapshot.Instances {
		i := &instance{Instance: stored, stored: stored, run: r, node: graph.Node(stored.TaskID)}
		byID[i.ID] = i
		if i.node != nil {
			i.task().instances = append(i.task().instances, i)
		}
	}
	for index := range r.tasks {
		r.tasks[index].enlist()
	}
	for _, stored := range snapshot.Attempts {
		if byID[stored.InstanceID] == nil {
			continue // another leader has written between the snapshot's reads, so no plan of this World will be applied
		}
		w.hold(&attempt{
			id: stored.ID, instance: byID[stored.InstanceID], queue: stored.Queue, pool: stored.Pool, poolSlots: stored.PoolSlots,
			queuedAt: stored.QueuedAt,
		})
	}
	w.PutConditions(snapshot.Attempts)
	w.invalidatePasts(r)
	w.sight(r)
	w.reconsider(r)
}

func (r *run) eachInstance(visit func(*instance)) {
	for index := range r.tasks {
		for _, i := range r.tasks[index].instances {
			visit(i)
		}
	}
}

// forget removes every trace of a run.
func (w *World) forget(r *run) {
	if w.runs[r.ID] != r {
		return
	}
	delete(w.runs, r.ID)
	delete(r.dag.runs, r.ID)
	w.leaveRunState(r)
	w.timers.cancel(r)
	w.timers.cancel(slaClock{r})
	for _, a := range r.attempts {
		w.release(a)
	}
	for index := range r.tasks {
		w.dropNeeds(&r.tasks[index])
	}
	r.eachInstance(func(i *instance) {
		w.leaveLane(i)
		w.timers.cancel(i)
	})
}

// reconsider has the next step look at a run and at all its instances.
func (w *World) reconsider(r *run) {
	w.dirtyRuns.add(r)
	if r.State == flow.Running {
		r.eachInstance(w.dirtyInstances.add)
	}
}

func (w *World) setRunState(r *run, state flow.State, reason flow.Reason) {
	w.leaveRunState(r)
	w.timers.cancel(r)
	w.touchedRuns.add(r)
	r.State, r.Wait = state, reason
	switch state {
	case flow.Running:
		r.StartedAt, r.lineup().running[r] = new(w.now), true
	case flow.Queued:
		r.StartedAt = nil
	default:
		r.EndedAt = new(w.now)
		w.announceRun(r)
		w.rememberRun(r)
	}
	w.tellWatchers(r, "", flow.States(0).With(state))
}

// leaveRunState gives up what a run holds in its DAG.
func (w *World) leaveRunState(r *run) {
	if r.inLine {
		r.lineup().line.remove(r)
		r.inLine = false
	}
	delete(r.lineup().running, r)
	w.dropPast(r)
	w.dirtyDAGs.add(r.dag)
}

// review moves a run on, if it can.
func (w *World) review(r *run) {
	if w.runs[r.ID] != r {
		return
	}
	w.touchedRuns.add(r)
	w.watchSLAs(r)
	switch r.State {
	case flow.Queued:
		w.reviewQueued(r)
	case flow.Running:
		w.reviewRunning(r)
	}
}

func (w *World) reviewQueued(r *run) {
	w.leaveRunState(r)
	switch {
	case r.dag.Paused && !r.Kind().IsOneOff(), w.TaskTest && r.Kind() != flow.AdHocRun:
		r.Wait = pausedReason
	case r.backfill != nil && r.backfill.Paused:
		r.Wait = backfillPausedReason(r)
	case r.LacksInterval():
		r.Wait = flow.Reason{Code: flow.WaitTimetable, Text: "its timetable has not given its data interval yet"}
		w.askTimetable(r.dag)
	case r.RunAfter.After(w.now):
		r.Wait = flow.Reasonf(flow.WaitNotDue, "it is not due until %s", stamp(r.RunAfter))
		w.timers.set(r, r.RunAfter)
	default:
		_, r.Wait = r.activeLimit()
		r.inLine = true
		r.lineup().line.push(r)
	}
}

func (w *World) reviewRunning(r *run) {
	if r.failure != nil && r.version.DAG.FailFast {
		reason := flow.Reasonf(flow.EndFailFast, "%s failed, and the DAG has fail_fast", r.failure.TaskID)
		w.cutShort(r, reason, flow.Failed, func(i *instance) bool { return !i.node.IsTeardown })
	}
	if r.unfinished == 0 {
		w.setRunState(r, r.outcome(), flow.Reason{})
		return
	}
	timeout := r.version.DAG.RunTimeout
	if timeout == nil || r.StartedAt == nil || r.Kind() == flow.AdHocRun {
		return
	}
	if deadline := r.StartedAt.Add(timeout.Duration()); deadline.After(w.now) {
		w.timers.set(r, deadline)
		return
	}
	reason := flow.Reason{Code: flow.EndRunTimeout, Text: fmt.Sprintf("the run took longer than its dagrun_timeout of %s", timeout.Duration())}
	w.cutShort(r, reason, flow.Skipped, func(*instance) bool { return true })
	w.setRunState(r, flow.Failed, reason)
	w.trouble(flow.RunTimedOut, r, "")
}

// cutShort ends the chosen instances that are unfinished: in the given state those with an attempt, and the
// others as skipped.
func (w *World) cutShort(r *run, reason flow.Reason, active flow.State, chosen func(*instance) bool) {
	r.eachInstance(func(i *instance) {
		switch {
		case i.State.Done() || !chosen(i):
		case i.State.Active():
			w.stop(i, reason)
			r.failure = cmp.Or(r.failure, i) // the DAG's callback is told of it
			w.end(i, active, reason)
		default:
			w.end(i, flow.Skipped, reason)
		}
	})
}

// outcome is decided by the leaves alone, unless one failure has cut the others short.
func (r *run) outcome() flow.State {
	if r.failure != nil && r.version.DAG.FailFast {
		return flow.Failed
	}
	outcome := flow.Success
	r.eachInstance(func(i *instance) {
		if (i.node.DecidesRun || r.Kind() == flow.AdHocRun) && (i.State == flow.Failed || i.State == flow.UpstreamFailed) {
			outcome = flow.Failed
		}
	})
	return outcome
}
