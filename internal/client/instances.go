package client

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Instances reads, clears and marks task instances.
type Instances struct{ client *Client }

// Instances gives the routes of task instances.
func (c *Client) Instances() Instances { return Instances{c} }

// InstanceKey names a task instance.
type InstanceKey struct {
	RunKey
	TaskID string
	// MapIndex is flow.Unmapped for a task that is not mapped.
	MapIndex int
}

// Instance names a task instance of the run.
func (k RunKey) Instance(taskID string, mapIndex int) InstanceKey {
	return InstanceKey{RunKey: k, TaskID: taskID, MapIndex: mapIndex}
}

func (k InstanceKey) target() target {
	return at(k.DAGID, k.RunID, k.TaskID).withNumber("map_index", k.MapIndex)
}

// List gives every task instance of a run.
func (i Instances) List(ctx context.Context, run RunKey) (rest.InstanceList, error) {
	parts := func(page *rest.InstanceList) (*[]rest.Instance, int) { return &page.Instances, page.Total }
	return list(ctx, i.client, rest.ListInstances, run.target(), 0, parts)
}

// Get gives one task instance.
func (i Instances) Get(ctx context.Context, instance InstanceKey) (rest.Instance, error) {
	return ask(ctx, i.client, rest.GetInstance, instance.target())
}

// History gives a task instance with its period and its attempts.
func (i Instances) History(ctx context.Context, instance InstanceKey) (rest.InstanceHistory, error) {
	return ask(ctx, i.client, rest.ExplainInstance, instance.target())
}

// Dependencies gives what a task instance waits for.
func (i Instances) Dependencies(ctx context.Context, instance InstanceKey) (rest.DependencyList, error) {
	return ask(ctx, i.client, rest.GetDependencies, instance.target())
}

// Clear runs task instances again, or says which it would. It is a dry run unless the request says otherwise.
func (i Instances) Clear(ctx context.Context, dagID string, request rest.DatedClearRequest) (rest.DatedInstanceList, error) {
	return send(ctx, i.client, rest.ClearByDate, at(dagID), request)
}

// Mark sets a task instance's state or note, and gives the instances that changed.
func (i Instances) Mark(ctx context.Context, instance InstanceKey, request rest.MarkRequest) (rest.InstanceList, error) {
	return send(ctx, i.client, rest.MarkInstance, instance.target(), request)
}
