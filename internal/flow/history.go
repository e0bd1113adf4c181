package flow

import (
	"encoding/json"
	"time"
)

// Imported is the reason of a run or an instance that ended in Airflow. A person's change replaces it.
var Imported = Reason{Code: "imported", Text: "it was imported from Airflow"}

// ImportedRun is a finished run of another scheduler.
type ImportedRun struct {
	Name          string             `json:"run_id"`
	Type          RunType            `json:"run_type"`
	State         State              `json:"state"`
	LogicalDate   *time.Time         `json:"logical_date"`
	IntervalStart *time.Time         `json:"data_interval_start"`
	IntervalEnd   *time.Time         `json:"data_interval_end"`
	RunAfter      time.Time          `json:"run_after"`
	StartedAt     *time.Time         `json:"start_date"`
	EndedAt       *time.Time         `json:"end_date"`
	Conf          json.RawMessage    `json:"conf,omitempty"`
	Note          string             `json:"note,omitempty"`
	TriggeredBy   string             `json:"triggered_by,omitempty"`
	Instances     []ImportedInstance `json:"task_instances"`
}

// ImportedInstance is a task instance of an ImportedRun. Its state is final, or None.
type ImportedInstance struct {
	TaskID    string     `json:"task_id"`
	MapIndex  int        `json:"map_index"`
	State     State      `json:"state"`
	TryNumber int        `json:"try_number"`
	EndedAt   *time.Time `json:"end_date"`
}

// Validate refuses a run that the scheduler would have to act on, or that cannot be stored.
func (r *ImportedRun) Validate() error {
	switch {
	case !ValidName(r.Name):
		return Invalidf("a run id must have 1 to %d characters", MaxIDLength)
	case r.State != Success && r.State != Failed:
		return Invalidf("run %s: only a finished run can be imported, and its state is %q", r.Name, r.State)
	case r.Type != RunScheduled && r.Type != RunManual && r.Type != RunBackfill && r.Type != RunAssetTriggered:
		return Invalidf("run %s: %q is not a type of run", r.Name, r.Type)
	case r.RunAfter.IsZero() || (r.IntervalStart == nil) != (r.IntervalEnd == nil):
		return Invalidf("run %s needs run_after, and both ends of its data interval or neither", r.Name)
	case len(r.Conf) > 0 && r.Conf[0] != '{':
		return Invalidf("run %s: conf must be an object", r.Name)
	}
	for _, i := range r.Instances {
		if i.State != None && !i.State.Done() || i.MapIndex < Unmapped || i.MapIndex > 1<<30 || i.TryNumber < 0 || i.TryNumber > 1<<29 {
			return Invalidf("run %s, task %s: it needs a final state or none, a map index from -1 and a try number from 0", r.Name, i.TaskID)
		}
	}
	return nil
}

// KnownRun is as much of a stored run as tells whether it has to be imported again.
type KnownRun struct {
	Name     string     `json:"run_id"`
	State    State      `json:"state"`
	RunAfter time.Time  `json:"run_after"`
	EndedAt  *time.Time `json:"end_date"`
	Imported bool       `json:"imported"`
}

// ImportResult says what became of some ImportedRuns.
type ImportResult struct {
	Runs      int `json:"runs"`
	Instances int `json:"task_instances"`
	// Kept are the runs that were passed over, as Medusa has its own of that id or logical date.
	Kept []string `json:"kept_runs,omitempty"`
	// UnknownTasks counts the instances that were left out, by the id of a task that the DAG no longer has.
	UnknownTasks map[string]int `json:"unknown_tasks,omitempty"`
}
