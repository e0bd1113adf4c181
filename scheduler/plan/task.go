package plan

import (
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// task is one task within a run.
type task struct {
	run  *run
	node *flow.Node
	// instances are in the order of their map indexes, and include those that are removed.
	instances  []*instance
	unfinished int
	// parents leaves out those in its mapped group, which each instance counts for itself.
	parents, setups tally
	// shape is what those two had when its instances were last looked at for their sake.
	shape [2]shape

	// needs are its dependencies on other runs, once an instance has come to that gate.
	needs []need
	// bound holds the parents that its links had when the run was read.
	bound map[flow.Link][]time.Time
	// began and ended span its successful attempts.
	began, ended time.Time

	// sized is set once its instances are known to match its mapping. lengths are those of its sources.
	sized   bool
	lengths map[string]int
}

// instanceKey names one instance of a task or, with flow.Unmapped, them all.
type instanceKey struct {
	taskID   string
	mapIndex int
}

func (r *run) task(node *flow.Node) *task { return &r.tasks[node.Index] }

// enlist has the run and the task's dependants count its instances.
func (t *task) enlist() {
	slices.SortFunc(t.instances, func(a, b *instance) int { return a.MapIndex - b.MapIndex })
	for _, i := range t.instances {
		t.count(i, 1)
	}
}

// count adds an instance, as it is now, to every tally that it is in, or with -1 takes it out.
func (t *task) count(i *instance, n int) {
	if i.State == flow.Removed {
		return
	}
	r := t.run
	for _, child := range t.node.Children {
		if !child.Pairs(t.node) {
			r.task(child).parents.add(t.node, i.State, n)
		}
	}
	for _, served := range t.node.Serves {
		if !served.Pairs(t.node) {
			r.task(served).setups.add(t.node, i.State, n)
		}
	}
	switch {
	case !i.State.Done():
		t.unfinished = t.unfinished + n
		r.unfinished = r.unfinished + n
	case i.State == flow.Failed && r.failure == nil && !t.node.IsTeardown:
		r.failure = i
	case i.State == flow.Success:
		for _, taskID := range i.Skips {
			r.branchedAway[instanceKey{taskID, i.MapIndex}] = i.TaskID
		}
	}
}

// at gives the instance with a map index, or the one that stands in for them all, or nil.
func (t *task) at(mapIndex int) *instance {
	if len(t.instances) > 0 && t.instances[0].MapIndex == flow.Unmapped {
		return t.instances[0]
	}
	if mapIndex < 0 || mapIndex >= len(t.instances) {
		return nil
	}
	return t.instances[mapIndex]
}

func (t *task) states() (states flow.States) {
	for _, i := range t.instances {
		states = states.WithInstance(i.State, i.Wait.Code)
	}
	return states
}

// with adds to a tally the instances that share an instance's mapped group and index.
func (t tally) with(i *instance, nodes []*flow.Node) tally {
	if i.node.MappedGroup == "" {
		return t
	}
	for _, node := range nodes {
		if sibling := i.run.task(node).at(i.MapIndex); node.Pairs(i.node) && sibling != nil && sibling.State != flow.Removed {
			t.add(node, sibling.State, 1)
		}
	}
	return t
}

// reconsiderDependants has the next step look at whatever an instance's end may have freed or doomed. A task's
// instances are passed over while its tallies keep their shape, or two mapped tasks in a row would cost the
// product of their widths.
func (w *World) reconsiderDependants(i *instance) {
	r := i.run
	for _, node := range slices.Concat(i.node.Children, i.node.Serves) {
		t := r.task(node)
		if node.Pairs(i.node) && i.MapIndex != flow.Unmapped {
			if sibling := t.at(i.MapIndex); sibling != nil {
				w.dirtyInstances.add(sibling)
			}
		} else if shape := [2]shape{t.parents.shape(), t.setups.shape()}; node.Pairs(i.node) || shape != t.shape {
			t.shape = shape
			w.reconsiderTask(r, node)
		}
	}
	for _, taskID := range i.Skips {
		if node := r.version.Graph.Node(taskID); node != nil && i.MapIndex == flow.Unmapped {
			w.reconsiderTask(r, node)
		} else if node != nil && r.task(node).at(i.MapIndex) != nil {
			w.dirtyInstances.add(r.task(node).at(i.MapIndex))
		}
	}
}

// finishTask tells those that wait for all of a task's instances.
func (w *World) finishTask(t *task) {
	for _, node := range t.node.Feeds {
		w.reconsiderTask(t.run, node)
	}
	w.dropNeeds(t)
	states := t.states()
	w.tellFollowers(t, states)
	w.tellWatchers(t.run, t.node.ID, states)
	if t.run.unfinished == 0 {
		w.dirtyRuns.add(t.run)
	}
}

func (w *World) reconsiderTask(r *run, node *flow.Node) {
	for _, i := range r.task(node).instances {
		w.dirtyInstances.add(i)
	}
}
