package rules

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// LooksBack reports whether a task waits for its previous run.
func LooksBack(run *flow.Run, node *flow.Node) bool {
	return node.DependsOnPast && run.LogicalDate != nil
}

// PastTasks gives the tasks of the previous run that a task with depends_on_past waits for: the task itself and,
// with wait_for_downstream, its children.
func PastTasks(node *flow.Node) []*flow.Node {
	tasks := []*flow.Node{node}
	if node.WaitForDownstream {
		tasks = append(tasks, node.Children...)
	}
	return tasks
}

// UnmetPast gives those of the PastTasks that keep a task waiting. A task that the previous run lacks does not.
func UnmetPast(node *flow.Node, past *flow.Past) []*flow.Node {
	var unmet []*flow.Node
	for _, task := range PastTasks(node) {
		state, existed := past.States.Of(task.ID)
		if existed && !state.Satisfies() && state != flow.Removed {
			unmet = append(unmet, task)
		}
	}
	return unmet
}

// pastSucceeded is the gate of depends_on_past and wait_for_downstream.
func pastSucceeded(c *Candidate) Verdict {
	if !LooksBack(c.Run, c.Node) {
		return pass
	}
	past := c.Facts.Past()
	if past == nil {
		return wait(reasons.PastUnread.With())
	}
	unmet := UnmetPast(c.Node, past)
	if len(unmet) == 0 {
		return pass
	}
	first := unmet[0]
	setting := "depends_on_past"
	if first != c.Node {
		setting = "wait_for_downstream"
	}
	if past.States[first.ID].Summary().Done() {
		return wait(reasons.PastFailed.With(first.ID, past.Name, setting))
	}
	return wait(reasons.PastUnfinished.With(first.ID, past.Name, setting))
}
