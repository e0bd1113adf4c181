package client

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow/imported"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// History brings a DAG's history over from Airflow.
type History struct{ client *Client }

// History gives the routes of an import.
func (c *Client) History() History { return History{c} }

// List gives the runs that an import need not bring again.
func (h History) List(ctx context.Context, dagID string) (rest.History, error) {
	return ask(ctx, h.client, rest.ListHistory, at(dagID))
}

// Import stores runs that another scheduler ran.
func (h History) Import(ctx context.Context, dagID string, request rest.HistoryImport) (imported.Result, error) {
	return send(ctx, h.client, rest.ImportHistory, at(dagID), request)
}

// AdvanceSchedule returns once the DAG's schedule goes on from the given interval, or from a later one.
func (h History) AdvanceSchedule(ctx context.Context, dagID string, request rest.ScheduleAdvance) (rest.ScheduleAdvanced, error) {
	return send(ctx, h.client, rest.AdvanceSchedule, at(dagID), request)
}
