// Package edits holds the rules of a person's changes to runs.
package edits

import (
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Selection picks task instances of a run. The zero value picks them all.
type Selection struct {
	// TaskIDs is empty for every task.
	TaskIDs []string
	// MapIndexes narrows a named task to some of its instances.
	MapIndexes           map[string][]int
	Upstream, Downstream bool
	// SetupsAndTeardowns adds the setups and teardowns of the tasks.
	SetupsAndTeardowns bool
	// OnlyFailed keeps those that are failed or upstream_failed, and OnlyRunning those with an attempt.
	OnlyFailed, OnlyRunning bool
}

// Pick gives the selected instances, all of whose tasks are in the graph.
func (s Selection) Pick(graph *flow.Graph, instances []flow.Instance) []flow.Instance {
	tasks := s.Tasks(graph)
	var picked []flow.Instance
	for _, instance := range instances {
		failed := instance.State == flow.Failed || instance.State == flow.UpstreamFailed
		indexes, selected := tasks[instance.TaskID]
		if selected && instance.State != flow.Removed && (indexes == nil || slices.Contains(indexes, instance.MapIndex)) &&
			(failed || !s.OnlyFailed) && (instance.State.Active() || !s.OnlyRunning) {
			picked = append(picked, instance)
		}
	}
	return picked
}

// Tasks gives the map indexes that are selected of each task; nil stands for all.
func (s Selection) Tasks(graph *flow.Graph) map[string][]int {
	tasks := map[string][]int{}
	add := func(node *flow.Node, indexes []int) {
		if earlier, seen := tasks[node.ID]; seen && (earlier == nil || indexes == nil) {
			tasks[node.ID] = nil
		} else {
			tasks[node.ID] = slices.Concat(earlier, indexes)
		}
	}
	var whole []*flow.Node
	if len(s.TaskIDs) == 0 {
		whole = graph.Nodes
	}
	for _, id := range s.TaskIDs {
		named, indexes := graph.Node(id), s.MapIndexes[id]
		if named != nil && indexes == nil {
			whole = append(whole, named)
		} else if named != nil {
			for _, node := range s.spread([]*flow.Node{named}) {
				if node == named || node.Pairs(named) {
					add(node, indexes)
				} else {
					add(node, nil)
				}
			}
		}
	}
	for _, node := range s.spread(whole) {
		add(node, nil)
	}
	return tasks
}

func (s Selection) spread(named []*flow.Node) []*flow.Node {
	nodes := slices.Clone(named)
	if s.Upstream {
		nodes = append(nodes, flow.Reach(named, flow.Upstream)...)
	}
	if s.Downstream {
		nodes = append(nodes, flow.Reach(named, flow.Downstream)...)
	}
	if s.SetupsAndTeardowns {
		for _, node := range nodes {
			nodes = append(nodes, node.SetupsAndTeardowns()...)
		}
	}
	return nodes
}
