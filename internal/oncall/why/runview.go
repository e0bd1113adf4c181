package why

import (
	"context"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/rules"
	"github.com/medusa-scheduler/medusa/internal/store/edgedb"
)

// runView is one run with its instances and edges.
type runView struct {
	run       *flow.Run
	dag       *flow.DAGSnapshot
	version   *flow.Version
	instances []flow.Instance
	byTask    map[string][]*flow.Instance
	states    flow.TaskStates
	edges     []edgedb.Stored
}

func (e *explainer) view(ctx context.Context, run *flow.Run) (view *runView, err error) {
	if known := e.runs[run.ID]; known != nil {
		return known, nil
	}
	view = &runView{run: run, byTask: map[string][]*flow.Instance{}, states: flow.TaskStates{}}
	view.version, err = e.store.Versions.Get(ctx, run.VersionID)
	if err != nil {
		return nil, err
	}
	view.dag, err = e.dag(ctx, view.version.DAG.ID)
	if err != nil {
		return nil, err
	}
	view.instances, err = e.store.Instances.OfRun(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	view.edges, err = e.store.Edges.OfRuns(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	for i := range view.instances {
		instance := &view.instances[i]
		if instance.State != flow.Removed && view.version.Graph.Node(instance.TaskID) != nil {
			view.byTask[instance.TaskID] = append(view.byTask[instance.TaskID], instance)
			view.states.Add(instance.TaskID, instance.State)
		}
	}
	e.runs[run.ID] = view
	return view, nil
}

func (v *runView) newCause() *Cause {
	cause := newCause(v.dag, v.run.LogicalDate)
	cause.RunID = v.run.Name
	cause.Due = &v.run.RunAfter
	return cause
}

func byAttention(a, b *flow.Instance) int { return flow.CompareAttention(a.State, b.State) }

// worstFirst gives a task's instances that are in trouble, the failed ones first. If none is, it gives the first.
func (v *runView) worstFirst(taskID string) []*flow.Instance {
	all := v.byTask[taskID]
	troubled := slices.DeleteFunc(slices.Clone(all), func(i *flow.Instance) bool { return i.State.Satisfies() })
	if len(troubled) == 0 {
		return all[:min(len(all), 1)]
	}
	slices.SortStableFunc(troubled, byAttention)
	return troubled
}

// isFolded reports whether a task is a waiting sensor that the tree leaves out. The sensor's edges to other runs are
// shown as those of its children.
func (v *runView) isFolded(node *flow.Node) bool {
	if v.states[node.ID].Summary() != flow.Deferred || len(node.Children) == 0 {
		return false
	}
	return slices.ContainsFunc(v.edges, func(edge edgedb.Stored) bool { return edge.TaskID == node.ID })
}

func (v *runView) isTroubled(node *flow.Node) bool {
	state, exists := v.states.Of(node.ID)
	return exists && !state.Satisfies() && !v.isFolded(node)
}

// obstructingParents gives the tasks of the run that a task waits for, or that have made it fail.
func (v *runView) obstructingParents(node *flow.Node) []*flow.Node {
	return slices.DeleteFunc(slices.Concat(node.Parents, node.Setups, node.Sources), func(parent *flow.Node) bool {
		return !rules.Obstructs(v.states[parent.ID], v.states[node.ID])
	})
}

// inheritsTrouble reports whether an instance has no cause of its own, but only that of tasks above it.
func (v *runView) inheritsTrouble(instance *flow.Instance) bool {
	if instance.Wait.Code != reasons.WaitUpstream && instance.State != flow.UpstreamFailed {
		return false
	}
	return slices.ContainsFunc(v.obstructingParents(v.version.Graph.Node(instance.TaskID)), v.isTroubled)
}

// firstInTrouble gives those instances of some tasks whose trouble begins with themselves, the failed ones first.
func (v *runView) firstInTrouble(nodes []*flow.Node) []*flow.Instance {
	var first []*flow.Instance
	for _, node := range nodes {
		if v.isTroubled(node) {
			first = append(first, slices.DeleteFunc(v.worstFirst(node.ID), v.inheritsTrouble)...)
		}
	}
	slices.SortStableFunc(first, byAttention)
	return first
}

// edgesOf gives a task's own edges, and those of the folded sensors just above it.
func (v *runView) edgesOf(node *flow.Node) []edgedb.Stored {
	owners := map[string]bool{node.ID: true}
	for _, parent := range node.Parents {
		owners[parent.ID] = v.isFolded(parent)
	}
	return slices.DeleteFunc(slices.Clone(v.edges), func(edge edgedb.Stored) bool { return !owners[edge.TaskID] })
}
