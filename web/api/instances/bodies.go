package instances

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/web/api/dags"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/masking"
)

func tryBody(instance *instancedb.Listed) rest.Try {
	start, end := instance.Times()
	body := rest.Try{
		DAGID: instance.Run.DAGName, DAGTitle: instance.Run.DAGTitle, RunID: instance.Run.Name,
		TaskID: instance.TaskID, TaskTitle: instance.TaskID, MapIndex: instance.MapIndex,
		State: wire.OrNull(instance.State), TryNumber: instance.TryNumber, MaxTries: instance.MaxTries,
		StartedAt: wire.TimeOrNull(start), EndedAt: wire.TimeOrNull(end), Duration: wire.SecondsBetween(start, end),
		Pool: flow.DefaultPool, PoolSlots: 1, ExecutorConfig: "{}", Version: new(dags.VersionOfRun(instance.Run)),
	}
	if task := instance.Task; task != nil {
		body.TaskTitle = cmp.Or(task.DisplayName, task.ID)
		body.Operator = &task.Operator
		body.OperatorName = &task.Operator
		body.Queue = &task.Queue
		body.Pool = task.Pool
		body.PoolSlots = task.PoolSlots
		body.Priority = &task.Priority
	}
	if attempt := instance.Attempt; attempt != nil {
		body.Queue = &attempt.Queue
		body.Pool = attempt.Pool
		body.PoolSlots = attempt.PoolSlots
		body.QueuedAt = wire.TimeOrNull(&attempt.QueuedAt)
		body.Runtime = attempt.Runtime
		body.Hostname = attempt.Hostname()
	}
	return body
}

func renderedMapIndex(instance *flow.Instance) *string {
	if instance.MapIndex == flow.Unmapped {
		return nil
	}
	return new(cmp.Or(instance.MapLabel, strconv.Itoa(instance.MapIndex)))
}

// Bodies gives task instances with their notes, but without their rendered fields.
func (h *Handler) Bodies(ctx context.Context, listed []instancedb.Listed) ([]rest.Instance, error) {
	notes, err := h.Instances.Notes(ctx, listed)
	if err != nil {
		return nil, err
	}
	return wire.List(listed, func(instance *instancedb.Listed) rest.Instance {
		return rest.Instance{
			ID: wire.UUID(instance.ID), Try: tryBody(instance), Note: wire.OrNull(notes[instance.ID]),
			LogicalDate: wire.TimeOrNull(instance.Run.LogicalDate), RunAfter: wire.Time(instance.Run.RunAfter),
			RenderedMapIndex: renderedMapIndex(&instance.Instance), RenderedFields: map[string]json.RawMessage{},
		}
	}), nil
}

// withRenderedFields is Bodies with the rendered fields. It decrypts something for each instance, so give it one page at most.
func (h *Handler) withRenderedFields(ctx context.Context, listed []instancedb.Listed) ([]rest.Instance, error) {
	rendered, err := h.Attempts.RenderedFields(ctx, listed, masking.Of(ctx).Masker)
	if err != nil {
		return nil, err
	}
	bodies, err := h.Bodies(ctx, listed)
	if err != nil {
		return nil, err
	}
	for i, instance := range listed {
		maps.Copy(bodies[i].RenderedFields, rendered[instance.AttemptID])
	}
	return bodies, nil
}

// ByID gives one page of task instances, with their rendered fields. An instance that no longer exists is left out.
func (h *Handler) ByID(ctx context.Context, ids []int64) (map[int64]rest.Instance, error) {
	listed, err := h.Instances.Relist(ctx, wire.List(ids, func(id *int64) flow.Instance { return flow.Instance{ID: *id} }))
	if err != nil {
		return nil, err
	}
	bodies, err := h.withRenderedFields(ctx, listed)
	byID := map[int64]rest.Instance{}
	for i, body := range bodies {
		byID[listed[i].ID] = body
	}
	return byID, err
}
