package edits

import (
	"maps"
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
	// OnlyFailed keeps the instances that are failed or upstream_failed. OnlyRunning keeps those with an attempt.
	OnlyFailed, OnlyRunning bool
}

// Picks holds a selection for each of some runs, by the run's id. The runs may be of any DAGs.
type Picks map[int64]Selection

func (p Picks) runIDs() []int64 { return slices.Collect(maps.Keys(p)) }

// matcher gives a function that reports whether an instance is selected. A selected instance's task is in the graph.
func (s Selection) matcher(graph *flow.Graph) func(flow.Instance) bool {
	tasks := s.Tasks(graph)
	return func(instance flow.Instance) bool {
		indexes, selected := tasks[instance.TaskID]
		switch {
		case !selected || instance.State == flow.Removed:
			return false
		case s.OnlyFailed && !hasFailed(instance), s.OnlyRunning && !instance.State.Active():
			return false
		default:
			return indexes == nil || slices.Contains(indexes, instance.MapIndex)
		}
	}
}

func hasFailed(instance flow.Instance) bool {
	return instance.State == flow.Failed || instance.State == flow.UpstreamFailed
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
		if named == nil {
			continue
		}
		if indexes == nil {
			whole = append(whole, named)
			continue
		}
		// The indexes carry over only to the tasks that are mapped together with the named task.
		for _, node := range s.spread([]*flow.Node{named}) {
			if node == named || node.Pairs(named) {
				add(node, indexes)
			} else {
				add(node, nil)
			}
		}
	}
	for _, node := range s.spread(whole) {
		add(node, nil)
	}
	return tasks
}

// spread adds to some tasks the others that the selection reaches from them.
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
