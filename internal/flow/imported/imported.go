// Package imported holds the history that is brought over from Airflow.
package imported

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Run is a finished run of another scheduler.
type Run struct {
	Name          string          `json:"run_id"`
	Type          flow.RunType    `json:"run_type"`
	State         flow.State      `json:"state"`
	LogicalDate   *time.Time      `json:"logical_date"`
	IntervalStart *time.Time      `json:"data_interval_start"`
	IntervalEnd   *time.Time      `json:"data_interval_end"`
	RunAfter      time.Time       `json:"run_after"`
	StartedAt     *time.Time      `json:"start_date"`
	EndedAt       *time.Time      `json:"end_date"`
	Conf          json.RawMessage `json:"conf,omitempty"`
	Note          string          `json:"note,omitempty"`
	TriggeredBy   string          `json:"triggered_by,omitempty"`
	Instances     []Instance      `json:"task_instances"`
}

// Instance is a task instance of a Run. Its state is final, or None.
type Instance struct {
	TaskID    string     `json:"task_id"`
	MapIndex  int        `json:"map_index"`
	State     flow.State `json:"state"`
	TryNumber int        `json:"try_number"`
	EndedAt   *time.Time `json:"end_date"`
}

var runTypes = []flow.RunType{flow.RunScheduled, flow.RunManual, flow.RunBackfill, flow.RunAssetTriggered}

// Validate refuses a run that the scheduler would have to act on, or that cannot be stored.
func (r *Run) Validate() error {
	switch {
	case !flow.ValidName(r.Name):
		return flow.Invalidf("a run id must have 1 to %d characters", flow.MaxIDLength)
	case r.State != flow.Success && r.State != flow.Failed:
		return flow.Invalidf("run %s: only a finished run can be imported, and its state is %q", r.Name, r.State)
	case !slices.Contains(runTypes, r.Type):
		return flow.Invalidf("run %s: %q is not a type of run", r.Name, r.Type)
	case r.RunAfter.IsZero() || (r.IntervalStart == nil) != (r.IntervalEnd == nil):
		return flow.Invalidf("run %s needs run_after, and both ends of its data interval or neither", r.Name)
	case len(r.Conf) > 0 && r.Conf[0] != '{':
		return flow.Invalidf("run %s: conf must be an object", r.Name)
	}
	for _, i := range r.Instances {
		validState := i.State == flow.None || i.State.Done()
		validIndex := i.MapIndex >= flow.Unmapped && i.MapIndex <= 1<<30
		validTry := i.TryNumber >= 0 && i.TryNumber <= 1<<29
		if !validState || !validIndex || !validTry {
			return flow.Invalidf("run %s, task %s: it needs a final state or none, a map index from -1 and a try number from 0", r.Name, i.TaskID)
		}
	}
	return nil
}

// KnownRun is as much of a stored run as tells whether it has to be imported again.
type KnownRun struct {
	Name     string     `json:"run_id"`
	State    flow.State `json:"state"`
	RunAfter time.Time  `json:"run_after"`
	EndedAt  *time.Time `json:"end_date"`
	Imported bool       `json:"imported"`
}

// Result says what became of some runs.
type Result struct {
	Runs      int `json:"runs"`
	Instances int `json:"task_instances"`
	// Kept are the runs that were passed over, as Medusa has its own of that id or logical date.
	Kept []string `json:"kept_runs,omitempty"`
	// UnknownTasks counts the instances that were left out, by the id of a task that the DAG no longer has.
	UnknownTasks map[string]int `json:"unknown_tasks,omitempty"`
}
