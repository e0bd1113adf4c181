package rest

import (
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// The routes that read task instances. The parameter map_index picks one instance of a mapped task.
var (
	ListInstances       = get[InstanceList](AirflowRoot + RunPath + "/taskInstances")
	SearchInstances     = post[InstanceSearch, InstanceList](AirflowRoot + RunPath + "/taskInstances/list")
	ListMappedInstances = get[InstanceList](AirflowRoot + InstancePath + "/listMapped")
	GetInstance         = get[Instance](AirflowRoot + InstancePath)
	GetDependencies     = get[DependencyList](AirflowRoot + InstancePath + "/dependencies")
	GetLinks            = get[LinkList](AirflowRoot + InstancePath + "/links")
	ListTries           = get[TryList](AirflowRoot + InstancePath + "/tries")
	GetTry              = get[Try](AirflowRoot + InstancePath + "/tries/{try_number}")
)

// Try is what a task instance and each of its tries have in common.
type Try struct {
	TaskID         string        `json:"task_id"`
	DAGID          string        `json:"dag_id"`
	RunID          string        `json:"dag_run_id"`
	MapIndex       int           `json:"map_index"`
	State          *flow.State   `json:"state"`
	StartedAt      *Time         `json:"start_date"`
	EndedAt        *Time         `json:"end_date"`
	Duration       *float64      `json:"duration"`
	TryNumber      int           `json:"try_number"`
	MaxTries       int           `json:"max_tries"`
	TaskTitle      string        `json:"task_display_name"`
	DAGTitle       string        `json:"dag_display_name"`
	Hostname       string        `json:"hostname"`
	Unixname       Null          `json:"unixname"`
	Pool           string        `json:"pool"`
	PoolSlots      int           `json:"pool_slots"`
	Queue          *string       `json:"queue"`
	Priority       *int          `json:"priority_weight"`
	Operator       *string       `json:"operator"`
	OperatorName   *string       `json:"operator_name"`
	QueuedAt       *Time         `json:"queued_when"`
	ScheduledAt    Null          `json:"scheduled_when"`
	PID            Null          `json:"pid"`
	Executor       Null          `json:"executor"`
	ExecutorConfig string        `json:"executor_config"`
	Version        *DAGVersion   `json:"dag_version"`
	Runtime        *flow.Runtime `json:"runtime"`
}

// TryList has every try of a task instance, oldest first.
type TryList struct {
	Tries []Try `json:"task_instances"`
	Total int   `json:"total_entries"`
}

// Instance is a task instance in Airflow's fields.
type Instance struct {
	ID string `json:"id"`
	Try
	LogicalDate      *Time                      `json:"logical_date"`
	RunAfter         Time                       `json:"run_after"`
	Note             *string                    `json:"note"`
	RenderedMapIndex *string                    `json:"rendered_map_index"`
	RenderedFields   map[string]json.RawMessage `json:"rendered_fields"`
	Trigger          Null                       `json:"trigger"`
	TriggererJob     Null                       `json:"triggerer_job"`
}

// InstanceList is a page of task instances.
type InstanceList struct {
	Instances []Instance `json:"task_instances"`
	Total     int        `json:"total_entries"`
}

// Dependency is a condition that a task instance waits for.
type Dependency struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// DependencyList has the conditions that are not met.
type DependencyList struct {
	Dependencies []Dependency `json:"dependencies"`
}

// LinkList has a task instance's extra links by name. A link that is not known yet is null.
type LinkList struct {
	Links map[string]*string `json:"extra_links"`
	Total int                `json:"total_entries"`
}
