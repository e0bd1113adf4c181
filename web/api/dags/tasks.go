package dags

import (
	"cmp"
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
)

var taskOrders = route.Orders[rest.Task]{
	"task_id":           route.By(func(t rest.Task) string { return t.ID }),
	"task_display_name": route.By(func(t rest.Task) string { return t.Title }),
	"owner":             route.By(func(t rest.Task) string { return t.Owner }),
	"start_date":        route.ByTime(func(t rest.Task) *rest.Time { return t.StartDate }),
	"queue":             route.By(func(t rest.Task) string { return t.Queue }),
	"pool":              route.By(func(t rest.Task) string { return t.Pool }),
	"retries":           route.By(func(t rest.Task) int { return t.Retries }),
	"priority_weight":   route.By(func(t rest.Task) int { return t.PriorityWeight }),
}

// ListTasks gives every task of the DAG that the path names.
func (h *Handler) ListTasks(c *route.Call) (rest.TaskList, error) {
	order := c.Page().OrderBy
	_, version, err := h.latestVersion(c)
	if err := c.FaultOr(err); err != nil {
		return rest.TaskList{}, err
	}
	params := paramBodies(c.Ctx, version)
	tasks := wire.List(version.DAG.Tasks, func(task *flow.Task) rest.Task { return taskBody(version.Graph.Node(task.ID), params) })
	tasks, err = taskOrders.Page(tasks, paging.Page{Limit: len(tasks), OrderBy: order})
	return rest.TaskList{Tasks: tasks, Total: len(tasks)}, err
}

func (h *Handler) getTask(c *route.Call) (rest.Task, error) {
	dag, version, err := h.latestVersion(c)
	if err != nil {
		return rest.Task{}, err
	}
	task := version.Graph.Node(c.Path("task"))
	if task == nil {
		return rest.Task{}, flow.NotFoundf("DAG %q has no task %q", dag.Name, c.Path("task"))
	}
	return taskBody(task, paramBodies(c.Ctx, version)), nil
}

func taskBody(task *flow.Node, params map[string]rest.Param) rest.Task {
	linkNames := slices.Sorted(maps.Keys(task.ExtraLinks()))
	body := rest.Task{
		ID: task.ID, Title: cmp.Or(task.DisplayName, task.ID), Owner: task.Owner, Doc: wire.OrNull(task.Doc),
		StartDate: wire.TimeOrNull(task.StartDate), EndDate: wire.TimeOrNull(task.EndDate),
		TriggerRule: task.TriggerRule, DependsOnPast: task.DependsOnPast, WaitForDownstream: task.WaitForDownstream,
		Retries: task.Retries, RetryDelay: wire.TimeDelta(task.RetryDelay), RetryBackoff: task.RetryBackoff > 0,
		Queue: task.Queue, Pool: task.Pool, PoolSlots: task.PoolSlots, PriorityWeight: task.PriorityWeight, WeightRule: task.WeightRule,
		Operator: task.Operator, Class: rest.ClassRef{Name: task.Operator}, Params: params, Mapped: task.Expansion != nil,
		Downstream: wire.OrEmpty(task.Downstream), ExtraLinks: wire.OrEmpty(linkNames),
	}
	if task.ExecutionTimeout != nil {
		body.ExecutionTimeout = new(wire.TimeDelta(*task.ExecutionTimeout))
	}
	return body
}
