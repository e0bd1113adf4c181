package plan

import (
	"cmp"
	"fmt"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

type run struct {
	flow.Run
	place
	storedState flow.State
	storedWait  flow.Reason
	dag         *dag
	version     *flow.Version
	inLine      bool

	// tasks is indexed like the graph's nodes.
	tasks      []task
	unfinished int
	// attempts holds those that are not settled, by the id of their instance.
	attempts map[int64]*attempt
	// branchedAway gives, for a task that a branch did not choose, that branch.
	branchedAway map[string]string
	past         *flow.Past
}

// task is one task within a run.
type task struct {
	instances []*instance
	parents   tally
}

func (r *run) wake(w *World) { w.dirtyRuns.add(r) }

func (r *run) before(other *run) bool {
	return cmp.Or(r.RunAfter.Compare(other.RunAfter), cmp.Compare(r.ID, other.ID)) < 0
}

// PutRun adds a run or replaces it. Its DAG must have been put, and its version must not be nil.
func (w *World) PutRun(snapshot flow.RunSnapshot) {
	if old := w.runs[snapshot.Run.ID]; old != nil {
		w.forget(old)
	}
	graph := snapshot.Version.Graph
	r := &run{
		Run: snapshot.Run, storedState: snapshot.Run.State, storedWait: snapshot.Run.Wait,
		dag: w.dags[snapshot.Run.DAGID], version: snapshot.Version,
		tasks: make([]task, len(graph.Nodes)), attempts: map[int64]*attempt{}, branchedAway: map[string]string{},
	}
	w.runs[r.ID], r.dag.runs[r.ID] = r, r
	if r.State == flow.Running {
		r.dag.running++
	}
	byID := make(map[int64]*instance, len(snapshot.Instances))
	for _, stored := range snapshot.Instances {
		i := &instance{Instance: stored, stored: stored, run: r, node: graph.Node(stored.TaskID)}
		if byID[i.ID] = i; i.node != nil && i.State != flow.Removed {
			r.add(i)
		}
	}
	for _, stored := range snapshot.Attempts {
		w.hold(&attempt{id: stored.ID, instance: byID[stored.InstanceID], queue: stored.Queue, pool: stored.Pool, poolSlots: stored.PoolSlots})
	}
	w.invalidatePasts(r)
	w.reconsider(r)
}

func (r *run) add(i *instance) {
	t := &r.tasks[i.node.Index]
	t.instances = append(t.instances, i)
	for _, child := range i.node.Children {
		r.tasks[child.Index].parents.expect(i.node)
	}
	if r.unfinished++; i.State.Done() {
		r.count(i)
	}
}

// count takes note of an instance's final state.
func (r *run) count(i *instance) {
	r.unfinished--
	for _, child := range i.node.Children {
		r.tasks[child.Index].parents.record(i.node, i.State)
	}
	if i.State == flow.Success {
		for _, taskID := range i.Skips {
			r.branchedAway[taskID] = i.TaskID
		}
	}
}

func (r *run) eachInstance(visit func(*instance)) {
	for _, t := range r.tasks {
		for _, i := range t.instances {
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
	for _, a := range r.attempts {
		w.release(a)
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
	if r.State, r.Wait = state, reason; state == flow.Running {
		r.StartedAt = new(w.now)
		r.dag.running++
	} else {
		r.EndedAt = new(w.now)
	}
}

// leaveRunState gives up what a run holds in its DAG.
func (w *World) leaveRunState(r *run) {
	if r.inLine {
		r.dag.line.remove(r)
		r.inLine = false
	}
	if r.State == flow.Running {
		r.dag.running--
	}
	w.dropPast(r)
	w.dirtyDAGs.add(r.dag)
}

// review moves a run on, if it can.
func (w *World) review(r *run) {
	if w.runs[r.ID] != r {
		return
	}
	w.touchedRuns.add(r)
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
	case r.dag.Paused:
		r.Wait = pausedReason
	case r.RunAfter.After(w.now):
		r.Wait = flow.Reasonf(flow.WaitNotDue, "it is not due until %s", stamp(r.RunAfter))
		w.timers.set(r, r.RunAfter)
	default:
		r.Wait, r.inLine = runLimitReason(r.dag.definition()), true
		r.dag.line.push(r)
	}
}

func (w *World) reviewRunning(r *run) {
	if r.unfinished == 0 {
		w.setRunState(r, r.outcome(), flow.Reason{})
		return
	}
	timeout := r.version.DAG.RunTimeout
	if timeout == nil || r.StartedAt == nil {
		return
	}
	if deadline := r.StartedAt.Add(timeout.Duration()); deadline.After(w.now) {
		w.timers.set(r, deadline)
		return
	}
	reason := flow.Reason{Code: flow.EndRunTimeout, Text: fmt.Sprintf("the run took longer than its dagrun_timeout of %s", timeout.Duration())}
	w.setRunState(r, flow.Failed, reason)
	r.eachInstance(func(i *instance) {
		if i.State.Active() {
			w.out.Stops = append(w.out.Stops, flow.Stop{AttemptID: i.AttemptID, Reason: reason.Text})
		}
		if !i.State.Done() {
			w.end(i, flow.Skipped, reason)
		}
	})
}

// outcome is decided by the leaves alone.
func (r *run) outcome() flow.State {
	outcome := flow.Success
	r.eachInstance(func(i *instance) {
		if i.node.DecidesRun && (i.State == flow.Failed || i.State == flow.UpstreamFailed) {
			outcome = flow.Failed
		}
	})
	return outcome
}
