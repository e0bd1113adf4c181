package rest

import (
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// The routes of runs. WaitForRun answers with one RunProgress to a line, until the run ends.
var (
	ListRuns   = get[RunList](AirflowRoot + DAGPath + "/dagRuns")
	SearchRuns = post[RunSearch, RunList](AirflowRoot + DAGPath + "/dagRuns/list")
	TriggerRun = post[TriggerRequest, Run](AirflowRoot + DAGPath + "/dagRuns")
	GetRun     = get[Run](AirflowRoot + RunPath)
	PatchRun   = patch[RunPatch, Run](AirflowRoot + RunPath)
	DeleteRun  = remove(AirflowRoot + RunPath)
	WaitForRun = get[Stream](AirflowRoot + RunPath + "/wait")
)

// Run is a run of a DAG.
type Run struct {
	ID            string          `json:"dag_run_id"`
	DAGID         string          `json:"dag_id"`
	DAGTitle      string          `json:"dag_display_name"`
	State         flow.State      `json:"state"`
	Type          flow.RunType    `json:"run_type"`
	LogicalDate   *Time           `json:"logical_date"`
	IntervalStart *Time           `json:"data_interval_start"`
	IntervalEnd   *Time           `json:"data_interval_end"`
	RunAfter      Time            `json:"run_after"`
	QueuedAt      Time            `json:"queued_at"`
	StartedAt     *Time           `json:"start_date"`
	EndedAt       *Time           `json:"end_date"`
	Duration      *float64        `json:"duration"`
	LastDecision  Null            `json:"last_scheduling_decision"`
	Origin        string          `json:"triggered_by"`
	User          *string         `json:"triggering_user_name"`
	Conf          json.RawMessage `json:"conf"`
	Note          *string         `json:"note"`
	Versions      []DAGVersion    `json:"dag_versions"`
	BundleVersion *string         `json:"bundle_version"`
}

// RunList is a page of runs.
type RunList struct {
	Runs  []Run `json:"dag_runs"`
	Total int   `json:"total_entries"`
}

// TriggerRequest asks for a manual run.
type TriggerRequest struct {
	RunID         string          `json:"dag_run_id,omitzero"`
	LogicalDate   *string         `json:"logical_date"`
	IntervalStart *string         `json:"data_interval_start,omitzero"`
	IntervalEnd   *string         `json:"data_interval_end,omitzero"`
	RunAfter      *string         `json:"run_after,omitzero"`
	Conf          json.RawMessage `json:"conf,omitzero"`
	Note          string          `json:"note,omitzero"`
}

// RunPatch marks a run, changes its note, or does both.
type RunPatch struct {
	State flow.State `json:"state,omitzero"`
	Note  *string    `json:"note,omitzero"`
}

// RunProgress is one line of a wait.
type RunProgress struct {
	// Results has what the chosen tasks returned, once the run has ended. A mapped task has a list.
	Results map[string]json.RawMessage `json:"results,omitzero"`
	State   flow.State                 `json:"state"`
}
