package oncall

import (
	"cmp"
	"context"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// runView is one run with its instances and edges.
type runView struct {
	run       *flow.Run
	dag       *flow.DAGSnapshot
	version   *flow.Version
	instances []flow.Instance
	byTask    map[string][]*flow.Instance
	states    flow.TaskStates
	edges     []store.StoredEdge
}

func (e *explainer) view(ctx context.Context, run *flow.Run) (view *runView, err error) {
	view = e.runs[run.ID]
	if view != nil {
		return view, nil
	}
	view = &runView{run: run, byTask: map[string][]*flow.Instance{}, states: flow.TaskStates{}}
	view.version, err = e.store.Version(ctx, run.VersionID)
	if err != nil {
		return nil, err
	}
	view.dag, err = e.get(ctx, view.version.DAG.ID)
	if err != nil {
		return nil, err
	}
	view.instances, err = e.store.Instances(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	for i := range view.instances {
		if instance := &view.instances[i]; instance.State != flow.Removed && view.version.Graph.Node(instance.TaskID) != nil {
			view.byTask[instance.TaskID] = append(view.byTask[instance.TaskID], instance)
			view.states.Add(instance.TaskID, instance.State)
		}
	}
	view.edges, err = e.store.EdgesOf(ctx, run.ID)
	e.runs[run.ID] = view
	return view, err
}

func (v *runView) cause(e *explainer) *Cause {
	cause := e.about(v.dag, v.run.LogicalDate)
	cause.RunID, cause.Due = v.run.Name, &v.run.RunAfter
	return cause
}

// worstFirst gives a task's instances that are in trouble, the failed ones first, or else one that is not.
func (v *runView) worstFirst(taskID string) []*flow.Instance {
	all := v.byTask[taskID]
	troubled := slices.DeleteFunc(slices.Clone(all), func(i *flow.Instance) bool { return i.State.Satisfies() })
	slices.SortStableFunc(troubled, func(a, b *flow.Instance) int {
		return cmp.Compare(flow.States(0).With(a.State), flow.States(0).With(b.State))
	})
	if len(troubled) == 0 {
		return all[:min(len(all), 1)]
	}
	return troubled
}

// folds reports whether a task only stands for edges to other runs, which are then shown as its children's own.
func (v *runView) folds(node *flow.Node) bool {
	state, _ := v.states.Of(node.ID)
	return state == flow.Deferred && len(node.Children) > 0 && slices.ContainsFunc(v.edges, func(edge store.StoredEdge) bool { return edge.TaskID == node.ID })
}

func (v *runView) troubled(node *flow.Node) bool {
	state, exists := v.states.Of(node.ID)
	return exists && !state.Satisfies() && !v.folds(node)
}

// passesOn reports whether an instance has no cause of its own, but only that of tasks above it.
func (v *runView) passesOn(instance *flow.Instance) bool {
	node := v.version.Graph.Node(instance.TaskID)
	return (instance.Wait.Code == flow.WaitUpstream || instance.State == flow.UpstreamFailed) &&
		slices.ContainsFunc(slices.Concat(node.Parents, node.Setups, node.Sources), v.troubled)
}

// firstInTrouble gives, of some tasks, the instances whose trouble begins with themselves, the failed ones first.
func (v *runView) firstInTrouble(nodes []*flow.Node) (first []*flow.Instance) {
	for _, node := range nodes {
		if v.troubled(node) {
			first = append(first, slices.DeleteFunc(v.worstFirst(node.ID), v.passesOn)...)
		}
	}
	slices.SortStableFunc(first, func(a, b *flow.Instance) int {
		return cmp.Compare(flow.States(0).With(a.State), flow.States(0).With(b.State))
	})
	return first
}

// edgesOf gives a task's own edges, and those of the sensors just above it.
func (v *runView) edgesOf(node *flow.Node) (edges []flow.Edge) {
	owners := map[string]bool{node.ID: true}
	for _, parent := range node.Parents {
		owners[parent.ID] = v.folds(parent)
	}
	for _, edge := range v.edges {
		if owners[edge.TaskID] {
			edges = append(edges, edge.Edge)
		}
	}
	return edges
}
