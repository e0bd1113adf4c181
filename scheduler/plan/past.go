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

// TakePastRequests gives the runs whose tasks wait for their past to be read. The pasts must be read after the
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

// invalidatePasts is for a run that is new or has changed. Each later run that has it, or an even earlier one, for
// its past must read its past again.
func (w *World) invalidatePasts(changed *run) {
	if changed.LogicalDate == nil {
		return
	}
	var outdated []*run
	for r := range changed.dag.lookingBack {
		isEarlier := changed.LogicalDate.Before(*r.LogicalDate)
		if isEarlier && !changed.LogicalDate.Before(r.past.LogicalDate) {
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

// publishToFollowers passes a task's final state to the runs that look back at its run.
func (w *World) publishToFollowers(t *task, states flow.States) {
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
