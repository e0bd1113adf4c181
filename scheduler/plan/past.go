package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// PastRequest asks for the past of a run, which PutPast then supplies.
type PastRequest struct {
	Run     flow.Run
	Catchup bool
}

// TakePastRequests gives the runs whose tasks wait to hear of their past. The pasts must be read after the
// last step's transitions have been applied.
func (w *World) TakePastRequests() []PastRequest {
	var requests []PastRequest
	w.wantPast.drain(func(r *run) { requests = append(requests, PastRequest{r.Run, r.version.DAG.Catchup}) })
	return requests
}

// PutPast answers a PastRequest.
func (w *World) PutPast(runID int64, past *flow.Past) {
	r := w.runs[runID]
	if r == nil || r.State != flow.Running {
		return
	}
	w.dropPast(r)
	if w.followers[past.RunID] == nil {
		w.followers[past.RunID] = map[*run]bool{}
	}
	r.past = past
	r.dag.lookingBack[r] = true
	w.followers[past.RunID][r] = true
	w.reconsider(r)
}

func (w *World) dropPast(r *run) {
	if r.past == nil {
		return
	}
	delete(r.dag.lookingBack, r)
	delete(w.followers[r.past.RunID], r)
	if len(w.followers[r.past.RunID]) == 0 {
		delete(w.followers, r.past.RunID)
	}
	r.past = nil
}

// invalidatePasts forgets each past that a new or changed run is, or may have become.
func (w *World) invalidatePasts(changed *run) {
	if changed.LogicalDate == nil {
		return
	}
	var outdated []*run
	for r := range changed.dag.lookingBack {
		if changed.LogicalDate.Before(*r.LogicalDate) && !changed.LogicalDate.Before(r.past.LogicalDate) {
			outdated = append(outdated, r)
		}
	}
	slices.SortFunc(outdated, olderFirst)
	for _, r := range outdated {
		w.dropPast(r)
		w.reconsider(r)
	}
}

// olderFirst keeps a step's result from depending on chance.
func olderFirst(a, b *run) int { return cmp.Compare(a.ID, b.ID) }

// tellFollowers passes a task's final state to the runs that look back at its run.
func (w *World) tellFollowers(t *task, states flow.States) {
	for _, r := range slices.SortedFunc(maps.Keys(w.followers[t.run.ID]), olderFirst) {
		r.past.States[t.node.ID] = states
		if node := r.version.Graph.Node(t.node.ID); node != nil {
			w.reconsiderTask(r, node)
			for _, parent := range node.Parents {
				if parent.WaitForDownstream {
					w.reconsiderTask(r, parent)
				}
			}
		}
	}
}

// ownPast is depends_on_past and wait_for_downstream. A task that the previous run did not have passes.
func ownPast(w *World, i *instance) verdict {
	r := i.run
	if !i.node.DependsOnPast || r.LogicalDate == nil {
		return verdict{}
	}
	if r.past == nil {
		w.wantPast.add(r)
		return verdict{reason: flow.Reason{Code: flow.WaitOwnPast, Text: "it depends on its previous run"}}
	}
	unmet := func(taskID string) bool {
		state, existed := r.past.States.Of(taskID)
		return existed && state != flow.Success && state != flow.Skipped && state != flow.Removed
	}
	wait := func(taskID, setting string) verdict {
		what := "has not succeeded yet"
		if r.past.States[taskID].Summary().Done() {
			what = "failed"
		}
		return verdict{reason: flow.Reasonf(flow.WaitOwnPast, "%s %s in the previous run, %s (%s)", taskID, what, r.past.Name, setting)}
	}
	if unmet(i.TaskID) {
		return wait(i.TaskID, "depends_on_past")
	}
	if i.node.WaitForDownstream {
		for _, child := range i.node.Children {
			if unmet(child.ID) {
				return wait(child.ID, "wait_for_downstream")
			}
		}
	}
	return verdict{}
}
