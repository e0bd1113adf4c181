package rest

import "github.com/medusa-scheduler/medusa/internal/flow"

// The routes of a DAG's versions. GetDAGSource answers with plain text if the request accepts that.
var (
	ListDAGVersions = get[DAGVersionList](AirflowRoot + DAGPath + "/dagVersions")
	GetDAGVersion   = get[DAGVersion](AirflowRoot + DAGPath + "/dagVersions/{version_number}")
	GetDAGSource    = get[DAGSource](AirflowRoot + "/dagSources/{dag}")
)

// DAGVersion is one definition that a DAG has had.
type DAGVersion struct {
	ID         string `json:"id"`
	Number     int    `json:"version_number"`
	DAGID      string `json:"dag_id"`
	DAGTitle   string `json:"dag_display_name"`
	BundleName string `json:"bundle_name"`
	// BundleVersion is the commit.
	BundleVersion *string `json:"bundle_version"`
	BundleURL     Null    `json:"bundle_url"`
	CreatedAt     Time    `json:"created_at"`
}

// DAGVersionList is a page of versions.
type DAGVersionList struct {
	Versions []DAGVersion `json:"dag_versions"`
	Total    int          `json:"total_entries"`
}

// DAGSource is the file that defined a version.
type DAGSource struct {
	Content  *string `json:"content"`
	DAGID    string  `json:"dag_id"`
	DAGTitle string  `json:"dag_display_name"`
	Version  int     `json:"version_number"`
}

// The routes of the tasks in a DAG's latest definition.
var (
	ListTasks = get[TaskList](AirflowRoot + DAGPath + "/tasks")
	GetTask   = get[Task](AirflowRoot + DAGPath + "/tasks/{task}")
)

// Task is a task as its DAG defines it.
type Task struct {
	ID                string           `json:"task_id"`
	Title             string           `json:"task_display_name"`
	Owner             string           `json:"owner"`
	StartDate         *Time            `json:"start_date"`
	EndDate           *Time            `json:"end_date"`
	TriggerRule       flow.TriggerRule `json:"trigger_rule"`
	DependsOnPast     bool             `json:"depends_on_past"`
	WaitForDownstream bool             `json:"wait_for_downstream"`
	Retries           int              `json:"retries"`
	Queue             string           `json:"queue"`
	Pool              string           `json:"pool"`
	PoolSlots         int              `json:"pool_slots"`
	ExecutionTimeout  *TimeDelta       `json:"execution_timeout"`
	RetryDelay        TimeDelta        `json:"retry_delay"`
	RetryBackoff      bool             `json:"retry_exponential_backoff"`
	PriorityWeight    int              `json:"priority_weight"`
	WeightRule        flow.WeightRule  `json:"weight_rule"`
	Color             Null             `json:"ui_color"`
	TextColor         Null             `json:"ui_fgcolor"`
	TemplateFields    Null             `json:"template_fields"`
	Downstream        []string         `json:"downstream_task_ids"`
	Doc               *string          `json:"doc_md"`
	Operator          string           `json:"operator_name"`
	Params            map[string]Param `json:"params"`
	Class             ClassRef         `json:"class_ref"`
	Mapped            bool             `json:"is_mapped"`
	ExtraLinks        []string         `json:"extra_links"`
}

// TaskList has every task of a DAG. As in Airflow, it has no pages.
type TaskList struct {
	Tasks []Task `json:"tasks"`
	Total int    `json:"total_entries"`
}

// ClassRef names a task's operator.
type ClassRef struct {
	Name   string `json:"class_name"`
	Module Null   `json:"module_path"`
}

// TimeDelta is a duration in the parts of Python's timedelta.
type TimeDelta struct {
	Type         string `json:"__type"`
	Days         int64  `json:"days"`
	Seconds      int64  `json:"seconds"`
	Microseconds int64  `json:"microseconds"`
}
