package oncall

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func (o *outlook) name(taskID string) string {
	return flow.Link{DAGID: o.dag.Version.DAG.ID, TaskID: taskID}.String() + " " + o.dag.Version.LocalDate(o.period.Start)
}

func (f *forecast) task(ctx context.Context, run *outlook, node *flow.Node) (*PlannedTask, error) {
	if task := run.tasks[node.ID]; task != nil {
		return task, nil
	}
	task := &PlannedTask{TaskID: node.ID, Owner: node.Owner, Queue: node.Queue}
	run.tasks[node.ID] = task
	usual, known := f.usual[run.dag.ID][node.ID]
	if known {
		task.Usual = &usual
	}
	task.State, _ = run.states.Of(node.ID)
	if run.run != nil && run.run.State == flow.Success {
		task.State = flow.Success
	}
	if task.State.Satisfies() && !run.states[node.ID].CutShort() || task.State == flow.Removed {
		return task, nil
	}
	if run.run == nil || run.run.State == flow.Queued {
		task.root = f.limits[run.dag.ID]
	}
	task.open = true
	start, err := f.start(ctx, run, node, task)
	task.open = false
	if own := f.ownBlock(run, node, task); own != "" {
		task.Block, task.root = own, run.name(node.ID)+": "+own
	} else if task.Block = task.root; task.Block == "" {
		task.Finish = new(start.Add(usual.Duration()).Truncate(time.Second))
	}
	return task, err
}

func (f *forecast) ownBlock(run *outlook, node *flow.Node, task *PlannedTask) string {
	hold := run.dag.HoldOn(node.ID, &flow.Run{LogicalDate: &run.period.Start})
	needsWorker := node.Kind != flow.KindEmpty && node.Kind != flow.KindWait
	switch {
	case task.State == flow.Failed:
		return "failed"
	case task.State == flow.Skipped:
		return "its run was cut short"
	case run.run == nil && run.dag.Passed(run.period.Start):
		return "was never scheduled"
	case task.State.Active() && needsWorker || task.State == flow.UpstreamFailed && task.root != "":
		return ""
	case task.State == flow.UpstreamFailed:
		return "upstream failed"
	case run.dag.Paused:
		return "the DAG is paused"
	case hold != nil && hold.Skip:
		task.Note, task.root = hold.Reason().Text, ""
		return ""
	case hold != nil:
		return hold.Reason().Text
	case needsWorker && !slices.ContainsFunc(f.pools, func(pool flow.Pool) bool {
		return pool.Name == node.Pool && (pool.Slots < 0 || pool.Slots >= node.PoolSlots)
	}):
		return fmt.Sprintf("pool %q is missing or too small", node.Pool)
	case needsWorker && !slices.ContainsFunc(f.workers, func(w flow.Worker) bool { return len(w.Queues) == 0 || slices.Contains(w.Queues, node.Queue) }):
		return fmt.Sprintf("no worker serves the queue %q now", node.Queue)
	}
	return ""
}

// start gives when all that a task waits for will have ended. It sets the task's root if something will not.
func (f *forecast) start(ctx context.Context, run *outlook, node *flow.Node, task *PlannedTask) (time.Time, error) {
	start := slices.MaxFunc([]time.Time{run.period.RunAfter, f.now}, time.Time.Compare)
	f.depth++
	if f.depth > maxPlanDepth {
		f.depth--
		return start, nil
	}
	defer func() { f.depth-- }()
	waitFor := func(parentRun *outlook, parent *flow.Node, tolerant bool) error {
		found, err := f.task(ctx, parentRun, parent)
		if found.Finish != nil && found.Finish.After(start) {
			start = *found.Finish
		}
		if found.open {
			task.root = cmp.Or(task.root, parentRun.name(parent.ID)+" waits for itself")
		}
		if !tolerant || !found.State.Done() {
			task.root = cmp.Or(task.root, found.root)
		}
		return err
	}
	for _, parent := range node.Parents {
		if err := waitFor(run, parent, !node.TriggerRule.NeedsSuccess()); err != nil {
			return start, err
		}
	}
	if c := node.Condition; c != nil && c.AfterDue != nil && run.period.End.Add(c.AfterDue.Duration()).After(start) {
		start = run.period.End.Add(c.AfterDue.Duration())
	}
	for _, need := range f.needs(run, node, task) {
		if err := f.await(ctx, need, task, waitFor); err != nil {
			return start, err
		}
	}
	return start, nil
}

// maxPlanDepth stops the walk back through a long catch-up.
const maxPlanDepth = 20_000

// findFullDAGs notes the DAGs all of whose places are taken by runs that will not end. What it works out on the way
// does not know of them yet, and is dropped.
func (f *forecast) findFullDAGs(ctx context.Context) error {
	f.limits = map[int64]string{}
	limits := map[int64]string{}
	for id, running := range f.running {
		definition := running[0].dag.Version.DAG
		if len(running) < definition.MaxActiveRuns {
			continue
		}
		var blocks []string
		for _, run := range running {
			if block, err := f.blockOf(ctx, run); err != nil {
				return err
			} else if block != "" {
				blocks = append(blocks, block)
			}
		}
		if len(blocks) > 0 && len(blocks) >= definition.MaxActiveRuns {
			limits[id] = blocks[0] + " (and " + definition.ID + " is at its max_active_runs)"
		}
	}
	f.limits = limits
	if len(limits) > 0 {
		for _, run := range f.runs {
			clear(run.tasks)
		}
	}
	return nil
}

func (f *forecast) blockOf(ctx context.Context, run *outlook) (string, error) {
	for _, node := range run.dag.Version.Graph.Nodes {
		if state, exists := run.states.Of(node.ID); exists && !state.Done() {
			if task, err := f.task(ctx, run, node); err != nil || task.root != "" {
				return task.root, err
			}
		}
	}
	return "", nil
}
