// Package flow holds Medusa's domain types: what a DAG file defines, and the runs, task instances and
// attempts made from it. It does no I/O.
package flow

import (
	"encoding/json"
	"time"

	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// DefinitionFormat is the version of the JSON that describes a DAG.
const DefinitionFormat = 1

// Defaults that DAG files rely on by name.
const (
	DefaultQueue = "default"
	DefaultPool  = "default_pool"
)

// Seconds is a duration as definitions spell it.
type Seconds float64

// Duration converts s, capped at a century so that no sum of times overflows.
func (s Seconds) Duration() time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(min(float64(s), century) * float64(time.Second))
}

// DAG is what evaluating a file gave for one DAG. Every default is already filled in.
type DAG struct {
	Format      int    `json:"format"`
	ID          string `json:"dag_id"`
	DisplayName string `json:"display_name,omitempty"`
	// File is relative to the DAG folder, with forward slashes.
	File string `json:"file"`
	// AirflowVersion is 2 or 3: whose defaults and template context apply.
	AirflowVersion int      `json:"airflow_version"`
	Description    *string  `json:"description,omitempty"`
	Doc            string   `json:"doc,omitempty"`
	Tags           []string `json:"tags,omitempty"`
	// Timezone is an IANA name or a fixed offset such as "-03:00".
	Timezone string         `json:"timezone"`
	Schedule timetable.Spec `json:"schedule"`
	// StartDate and EndDate are the DAG's own; see Bounds for what limits its schedule.
	StartDate      *time.Time `json:"start_date,omitempty"`
	EndDate        *time.Time `json:"end_date,omitempty"`
	Catchup        bool       `json:"catchup"`
	MaxActiveRuns  int        `json:"max_active_runs"`
	MaxActiveTasks int        `json:"max_active_tasks"`
	RunTimeout     *Seconds   `json:"dagrun_timeout,omitempty"`
	// PausedAtCreation is nil when the file leaves it to the site.
	PausedAtCreation *bool   `json:"is_paused_upon_creation,omitempty"`
	Params           []Param `json:"params,omitempty"`
	Groups           []Group `json:"groups,omitempty"`
	// MaxConsecutiveFailures pauses the DAG when that many of its latest runs have failed. 0 never does.
	MaxConsecutiveFailures int `json:"max_consecutive_failed_dag_runs,omitempty"`
	// Assets is the condition on asset events, and AssetUse says what happens when it holds.
	Assets   *AssetCondition `json:"assets,omitempty"`
	AssetUse AssetUse        `json:"asset_use,omitempty"`
	// Watchers are those of the assets in the DAG's schedule, inlets and outlets.
	Watchers []Watcher `json:"watchers,omitempty"`
	// Callbacks are the events of a run that the file has a callback for.
	Callbacks []Event `json:"callbacks,omitempty"`
	// Deadlines say by when each run should have succeeded.
	Deadlines []DeadlineAlert `json:"deadlines,omitempty"`
	// FailFast ends the other tasks of a run, teardowns aside, once one has failed.
	FailFast bool    `json:"fail_fast,omitempty"`
	Loading  Loading `json:"loading,omitzero"`
	// NativeTemplates says that templates give Python objects, and not only text.
	NativeTemplates bool `json:"render_template_as_native_obj,omitempty"`
	// Runtime loaded the file. It is zero in a definition that was stored before there was any but the built-in one.
	Runtime Runtime `json:"runtime,omitzero"`
	// Tasks are sorted by id.
	Tasks []Task `json:"tasks"`
}

// Param is one of a DAG's parameters, which a run's conf may override.
type Param struct {
	Name        string          `json:"name"`
	Default     json.RawMessage `json:"default,omitempty"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
}

// Group is a TaskGroup.
type Group struct {
	ID      string `json:"group_id"`
	Parent  string `json:"parent,omitempty"`
	Tooltip string `json:"tooltip,omitempty"`
	// Mapping expands each task in the group, and in the groups within it.
	Mapping *Length `json:"mapping,omitempty"`
}

// TaskKind says what carries a task out.
type TaskKind string

// The kinds of task.
const (
	KindEmpty     TaskKind = "empty"     // settled by the scheduler
	KindShell     TaskKind = "shell"     // a Command for bash
	KindContainer TaskKind = "container" // a Command for /bin/sh that needs its own image
	KindPython    TaskKind = "python"    // the operator's execute method
	KindWait      TaskKind = "wait"      // a Condition that the scheduler watches
)

// Task is one node of a DAG.
type Task struct {
	ID          string   `json:"task_id"`
	DisplayName string   `json:"display_name,omitempty"`
	Operator    string   `json:"operator"`
	Kind        TaskKind `json:"kind"`
	Group       string   `json:"group,omitempty"`
	Doc         string   `json:"doc,omitempty"`
	Owner       string   `json:"owner"`
	Downstream  []string `json:"downstream,omitempty"`
	// Labels names edges, by the id of the downstream task.
	Labels      map[string]string `json:"labels,omitempty"`
	TriggerRule TriggerRule       `json:"trigger_rule"`
	StartDate   *time.Time        `json:"start_date,omitempty"`
	EndDate     *time.Time        `json:"end_date,omitempty"`

	Queue          string     `json:"queue"`
	Pool           string     `json:"pool"`
	PoolSlots      int        `json:"pool_slots"`
	PriorityWeight int        `json:"priority_weight"`
	WeightRule     WeightRule `json:"weight_rule"`
	// MaxActivePerDAG and MaxActivePerRun cap the task's running instances; nil means no cap.
	MaxActivePerDAG *int `json:"max_active_tis_per_dag,omitempty"`
	MaxActivePerRun *int `json:"max_active_tis_per_dagrun,omitempty"`

	Retries    int     `json:"retries"`
	RetryDelay Seconds `json:"retry_delay"`
	// RetryBackoff multiplies the delay after each try; 0 keeps it constant.
	RetryBackoff     float64  `json:"retry_backoff,omitempty"`
	MaxRetryDelay    *Seconds `json:"max_retry_delay,omitempty"`
	ExecutionTimeout *Seconds `json:"execution_timeout,omitempty"`

	DependsOnPast     bool `json:"depends_on_past,omitempty"`
	WaitForDownstream bool `json:"wait_for_downstream,omitempty"`

	IsSetup    bool `json:"is_setup,omitempty"`
	IsTeardown bool `json:"is_teardown,omitempty"`
	// TeardownFailsRun is Airflow's on_failure_fail_dagrun.
	TeardownFailsRun bool `json:"on_failure_fail_dagrun,omitempty"`

	// Mapping is set for a task that is expanded by itself. See also Group.Mapping.
	Mapping *Length `json:"mapping,omitempty"`
	// Links are its dependencies on other runs.
	Links []Link `json:"links,omitempty"`
	// Watches is the DAG that an ExternalTaskSensor waits for, if only the interpreter can tell which of its runs.
	Watches string `json:"watches,omitempty"`
	// Streaming keeps the task out of the DAG's runs. It is started and stopped by itself.
	Streaming bool `json:"streaming,omitempty"`
	// IsSensor marks a Python task that pokes, and so needs a worker's slot only to begin.
	IsSensor bool `json:"is_sensor,omitempty"`
	// Reschedules marks a sensor that is known to leave its process between pokes.
	Reschedules bool `json:"reschedules,omitempty"`
	// TimeoutSpansTries marks a sensor whose timeout goes on counting through its retries. Any other starts anew with each try.
	TimeoutSpansTries bool `json:"timeout_spans_tries,omitempty"`
	// Condition is set for a task of KindWait that needs no interpreter to say what it waits for.
	Condition *Condition `json:"condition,omitempty"`
	// IsResult marks a task whose value is its DAG's result.
	IsResult bool `json:"is_result,omitempty"`
	// Outlets get an event each time that an instance succeeds.
	Outlets []Asset `json:"outlets,omitempty"`
	// Callbacks are the events of an instance that the task has a callback for.
	Callbacks []Event `json:"callbacks,omitempty"`
	Alerts    *Alerts `json:"alerts,omitempty"`
	// SLA is how long after a scheduled run falls due the task should have succeeded.
	SLA *Seconds `json:"sla,omitempty"`

	// Pod is what executor_config asks of the pod, as the JSON of a Pod.
	Pod json.RawMessage `json:"pod,omitempty"`
	// Image replaces the environment's default image for a Python task.
	Image string `json:"image,omitempty"`
	// Command is set for a shell or container task that holds no template. Without it the
	// interpreter renders one for each attempt.
	Command *Command `json:"command,omitempty"`
	// Fields are the rendered and masked template fields of a task whose Command or Condition is here. Their
	// strings may hold the macros that Command.Macros names.
	Fields map[string]json.RawMessage `json:"fields,omitempty"`
}

// TriggerRule says which outcomes of its parents let a task run.
type TriggerRule string

// Airflow's trigger rules.
const (
	AllSuccess              TriggerRule = "all_success"
	AllFailed               TriggerRule = "all_failed"
	AllDone                 TriggerRule = "all_done"
	AllDoneMinOneSuccess    TriggerRule = "all_done_min_one_success"
	AllDoneSetupSuccess     TriggerRule = "all_done_setup_success"
	AllSkipped              TriggerRule = "all_skipped"
	OneSuccess              TriggerRule = "one_success"
	OneFailed               TriggerRule = "one_failed"
	OneDone                 TriggerRule = "one_done"
	NoneFailed              TriggerRule = "none_failed"
	NoneFailedMinOneSuccess TriggerRule = "none_failed_min_one_success"
	NoneSkipped             TriggerRule = "none_skipped"
	Always                  TriggerRule = "always"
)

// TriggerRules lists every rule.
var TriggerRules = []TriggerRule{
	AllSuccess, AllFailed, AllDone, AllDoneMinOneSuccess, AllDoneSetupSuccess, AllSkipped, OneSuccess,
	OneFailed, OneDone, NoneFailed, NoneFailedMinOneSuccess, NoneSkipped, Always,
}

// ruleWaits is built once, because nearly every instance starts with one of these reasons.
var ruleWaits = func() map[TriggerRule]reasons.Reason {
	waits := map[TriggerRule]reasons.Reason{}
	for _, rule := range TriggerRules {
		waits[rule] = reasons.RuleNotMetYet.With(rule)
	}
	return waits
}()

// WaitReason is that of an instance whose parents do not meet the rule yet.
func (r TriggerRule) WaitReason() reasons.Reason { return ruleWaits[r] }

// WeightRule says whose priority weights add up to a task's priority.
type WeightRule string

// Airflow's weight rules.
const (
	WeightDownstream WeightRule = "downstream"
	WeightUpstream   WeightRule = "upstream"
	WeightAbsolute   WeightRule = "absolute"
)

// Bounds gives the dates that limit the schedule: the earliest start of the DAG and its tasks, and the
// latest end, provided that every task has one or the DAG does.
func (d *DAG) Bounds() timetable.Bounds {
	bounds := timetable.Bounds{Start: d.StartDate, End: d.EndDate, Catchup: d.Catchup}
	endless := false
	for i := range d.Tasks {
		task := &d.Tasks[i]
		if task.StartDate != nil && (bounds.Start == nil || task.StartDate.Before(*bounds.Start)) {
			bounds.Start = task.StartDate
		}
		if task.EndDate == nil {
			endless = true
		} else if bounds.End == nil || task.EndDate.After(*bounds.End) {
			bounds.End = task.EndDate
		}
	}
	if endless {
		bounds.End = d.EndDate
	}
	return bounds
}

// Covers reports whether a run with this logical date has an instance of the task.
func (t *Task) Covers(logicalDate *time.Time) bool {
	if t.Streaming {
		return false
	}
	if logicalDate == nil {
		return true
	}
	tooEarly := t.StartDate != nil && logicalDate.Before(*t.StartDate)
	tooLate := t.EndDate != nil && logicalDate.After(*t.EndDate)
	return !tooEarly && !tooLate
}

// Problem is an error or a warning about a DAG file.
type Problem struct {
	// File is the DAG file that was being loaded, relative to the DAG folder.
	File string `json:"file"`
	// Line is the line of File at fault, or 0 when there is none.
	Line int `json:"line,omitempty"`
	// Message is one line, such as "SyntaxError: expected ':'".
	Message string `json:"message"`
	// Traceback shows the user's frames and ends with Message. Warnings have none.
	Traceback string `json:"traceback,omitempty"`
}
