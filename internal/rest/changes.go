package rest

import (
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Airflow's routes that clear and mark task instances.
var (
	ClearRun            = post[ClearOptions, ClearRunResult](AirflowRoot + RunPath + "/clear")
	ClearInstances      = post[ClearRequest, InstanceList](AirflowRoot + DAGPath + "/clearTaskInstances")
	MarkInstance        = patch[MarkRequest, InstanceList](AirflowRoot + InstancePath)
	MarkMappedInstance  = patch[MarkRequest, InstanceList](AirflowRoot + InstancePath + "/{map_index}")
	PreviewMarkInstance = patch[MarkRequest, InstanceList](AirflowRoot + InstancePath + "/dry_run")
	// BulkInstances takes entities of the type NamedMark.
	BulkInstances = patch[BulkRequest, BulkResult](AirflowRoot + RunPath + "/taskInstances")
)

// Medusa's own routes that clear and mark task instances.
var (
	ClearByDate  = post[DatedClearRequest, DatedInstanceList](MedusaRoot + DAGPath + "/clear")
	ClearTargets = post[ClearTargetsRequest, DatedInstanceList](MedusaRoot + "/instances/clear")
	MarkTargets  = post[MarkTargetsRequest, DatedInstanceList](MedusaRoot + "/instances/mark")
)

// Reach is how far a clear or a mark spreads from what it names.
type Reach struct {
	Upstream   bool `json:"include_upstream,omitzero"`
	Downstream bool `json:"include_downstream,omitzero"`
	Past       bool `json:"include_past,omitzero"`
	Future     bool `json:"include_future,omitzero"`
}

// ClearOptions are the fields that every kind of clear has.
type ClearOptions struct {
	// DryRun is true by default.
	DryRun *bool `json:"dry_run,omitzero"`
	// OnlyFailed is true by default for ClearInstances, and false for the other routes.
	OnlyFailed *bool `json:"only_failed,omitzero"`
	// Latest moves the run to the DAG's latest version. It is true by default.
	Latest *bool `json:"run_on_latest_version,omitzero"`
}

// ClearRunResult has the instances that a dry run would clear, or else the run after the clear.
type ClearRunResult struct {
	*InstanceList
	*Run
}

// ClearRequest selects task instances of one DAG to run again.
type ClearRequest struct {
	ClearOptions
	Reach
	OnlyRunning bool `json:"only_running,omitzero"`
	// ResetRuns is true by default, and cannot be false.
	ResetRuns *bool   `json:"reset_dag_runs,omitzero"`
	RunID     *string `json:"dag_run_id,omitzero"`
	StartDate *string `json:"start_date,omitzero"`
	EndDate   *string `json:"end_date,omitzero"`
	// Tasks is nil for every task.
	Tasks []TaskRef `json:"task_ids,omitzero"`
}

// DatedClearRequest is a ClearRequest that may name a local date, and may follow edges into other DAGs.
type DatedClearRequest struct {
	ClearRequest
	Date       string `json:"date,omitzero"`
	AcrossDAGs bool   `json:"across_dags,omitzero"`
}

// TaskRef names a task, or one instance of a mapped task. Its JSON is a task id, or a pair of one and a map index.
type TaskRef struct {
	TaskID string
	// MapIndex is nil for every instance of the task.
	MapIndex *int

	malformed bool
}

// Malformed reports whether the JSON had neither of the two forms.
func (t TaskRef) Malformed() bool { return t.malformed }

// MarshalJSON gives the task id or the pair.
func (t TaskRef) MarshalJSON() ([]byte, error) {
	if t.MapIndex == nil {
		return json.Marshal(t.TaskID)
	}
	return json.Marshal([]any{t.TaskID, *t.MapIndex})
}

// UnmarshalJSON takes any value and leaves the refusal to the server, because encoding/json would not say which field
// an error of this method belongs to.
func (t *TaskRef) UnmarshalJSON(text []byte) error {
	var id any
	if err := json.Unmarshal(text, &id); err != nil {
		return err
	}
	var index any = float64(flow.Unmapped)
	if pair, ok := id.([]any); ok && len(pair) == 2 {
		id, index = pair[0], pair[1]
	}
	taskID, isText := id.(string)
	number, isNumber := index.(float64)
	isWhole := isNumber && number == float64(int32(number))
	*t = TaskRef{TaskID: taskID, malformed: !isText || !isWhole}
	if isWhole && number != flow.Unmapped {
		t.MapIndex = new(int(number))
	}
	return nil
}

// MarkRequest sets a task instance's state, its note, or both.
type MarkRequest struct {
	Reach
	State flow.State `json:"new_state,omitzero"`
	Note  *string    `json:"note,omitzero"`
}

// NamedMark is an entity of BulkInstances.
type NamedMark struct {
	MarkRequest
	TaskID   string `json:"task_id"`
	MapIndex *int   `json:"map_index,omitzero"`
}

// Target names task instances of any run and DAG, as a person ticks them on a page.
type Target struct {
	DAGID string `json:"dag_id"`
	RunID string `json:"dag_run_id"`
	// TaskID is empty for every task of the run.
	TaskID string `json:"task_id,omitzero"`
	// MapIndex is nil for every instance of the task.
	MapIndex *int `json:"map_index,omitzero"`
}

// ClearTargetsRequest runs the named task instances again.
type ClearTargetsRequest struct {
	ClearOptions
	Reach
	Targets    []Target `json:"targets"`
	AcrossDAGs bool     `json:"across_dags,omitzero"`
	// SetupsAndTeardowns is true by default.
	SetupsAndTeardowns *bool `json:"include_setup_teardown,omitzero"`
}

// MarkTargetsRequest sets the state of the named task instances.
type MarkTargetsRequest struct {
	Reach
	Targets []Target   `json:"targets"`
	State   flow.State `json:"new_state"`
	// DryRun is true by default.
	DryRun *bool `json:"dry_run,omitzero"`
}
