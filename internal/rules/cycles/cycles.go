// Package cycles finds tasks of different DAGs that would wait for each other for ever.
package cycles

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Cycle is a ring of tasks across DAGs, each of which waits for the next.
type Cycle []TaskName

// TaskName names a task of any DAG.
type TaskName struct{ DAGID, TaskID string }

// String spells the ring in the direction of >>.
func (c Cycle) String() string {
	var names []string
	for _, task := range slices.Backward(append(slices.Clone(c), c[0])) {
		names = append(names, task.DAGID+"."+task.TaskID)
	}
	return strings.Join(names, " >> ")
}

// wait is an arc from a task to a parent. Its weight is how far back in time it leads, less a little, so that a
// ring which leads nowhere is negative.
type wait struct {
	child, parent int
	weight        float64
}

// Find gives a cycle among the versions, by DAG id, or nil. A ring that leads into the past is no cycle. That is
// so if its sensors' deltas add up to more than zero, or if one of its links has MatchPrevious.
func Find(versions map[string]*flow.Version) Cycle {
	names, waits := waitsAmong(versions)
	waits = withinRings(len(names), waits)
	// Bellman-Ford, which looks for a ring among the best arcs after each round.
	distance := make([]float64, len(names))
	next := slices.Repeat([]int{-1}, len(names))
	for changed := true; changed; {
		changed = false
		for _, w := range waits {
			if through := distance[w.parent] + w.weight; through < distance[w.child] {
				distance[w.child] = through
				next[w.child] = w.parent
				changed = true
			}
		}
		if start := onRing(next); start >= 0 {
			cycle := Cycle{names[start]}
			for at := next[start]; at != start; at = next[at] {
				cycle = append(cycle, names[at])
			}
			return cycle
		}
	}
	return nil
}

func waitsAmong(versions map[string]*flow.Version) (names []TaskName, waits []wait) {
	const little = 1.0 / (1 << 20) // It is exact in a float, and too small to add up to a second in any ring.
	first := map[string]int{}
	ids := slices.Sorted(maps.Keys(versions))
	for _, id := range ids {
		first[id] = len(names)
		for _, node := range versions[id].Graph.Nodes {
			names = append(names, TaskName{id, node.ID})
		}
	}
	for _, id := range ids {
		for _, node := range versions[id].Graph.Nodes {
			add := func(dagID, taskID string, back flow.Seconds) {
				for _, parent := range namedIn(versions[dagID], taskID) {
					weight := math.Round(float64(back)) - little
					waits = append(waits, wait{child: first[id] + node.Index, parent: first[dagID] + parent.Index, weight: weight})
				}
			}
			for _, parent := range node.Parents {
				add(id, parent.ID, 0)
			}
			for _, link := range node.Links {
				if link.Match != flow.MatchPrevious {
					add(link.DAGID, link.TaskID, 0)
				}
			}
			if sensed := node.Sensed(); sensed != nil && len(sensed.Dates) == 0 {
				for _, taskID := range sensed.Tasks(versions[sensed.DAGID]) {
					add(sensed.DAGID, taskID, sensed.Delta)
				}
			}
		}
	}
	return names, waits
}

// namedIn gives a task, or for no id all that a run waits for.
func namedIn(version *flow.Version, taskID string) []*flow.Node {
	switch {
	case version == nil:
		return nil
	case taskID == "":
		return version.Graph.Nodes
	case version.Graph.Node(taskID) == nil:
		return nil
	default:
		return []*flow.Node{version.Graph.Node(taskID)}
	}
}

// withinRings peels off the tasks that wait for nothing, in turn. Mostly that leaves no arc at all.
func withinRings(tasks int, waits []wait) []wait {
	pending := make([]int, tasks)
	children := make([][]int, tasks)
	for _, w := range waits {
		pending[w.child]++
		children[w.parent] = append(children[w.parent], w.child)
	}
	var free []int
	for task, count := range pending {
		if count == 0 {
			free = append(free, task)
		}
	}
	for ; len(free) > 0; free = free[1:] {
		for _, child := range children[free[0]] {
			pending[child]--
			if pending[child] == 0 {
				free = append(free, child)
			}
		}
	}
	return slices.DeleteFunc(waits, func(w wait) bool { return pending[w.parent] == 0 })
}

// onRing gives a node from which following next leads back to it, or -1.
func onRing(next []int) int {
	walkedFrom := make([]int, len(next))
	for start := range next {
		at := start
		for ; at >= 0 && walkedFrom[at] == 0; at = next[at] {
			walkedFrom[at] = start + 1
		}
		if at >= 0 && walkedFrom[at] == start+1 {
			return at
		}
	}
	return -1
}
