// Package lookup holds the questions that a task can ask about DAGs, runs and task instances, with their answers.
package lookup

import (
	"encoding/json"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// The most rows that a task's search may give. A search that has more is refused, and never cut short.
const (
	MaxFoundRuns      = 10_000
	MaxFoundInstances = 100_000
)

// Search holds the parameters that the calls find_runs and find_instances share. An empty list is no filter.
type Search struct {
	DAGIDs       []string    `json:"dag_ids"`
	RunIDs       []string    `json:"run_ids"`
	LogicalDates []time.Time `json:"logical_dates"`
	// States are those of the runs or of the instances, whichever are searched for.
	States []flow.State `json:"states"`
	// Since and Until are inclusive bounds on the logical date, and Before is an exclusive one.
	Since  *time.Time `json:"since"`
	Until  *time.Time `json:"until"`
	Before *time.Time `json:"before"`
	// NewestFirst reverses the order, which is by logical date or, for a run that has none, by run_after.
	NewestFirst bool `json:"newest_first"`
	// Limit is nil to ask for all matches.
	Limit     *int `json:"limit"`
	CountOnly bool `json:"count_only"`
	// Scope is that of the asking run. It does not apply to runs that are named by id, as ids are unique across scopes.
	Scope int64 `json:"-"`
}

// RunSearch holds the parameters of the call find_runs.
type RunSearch struct {
	Search
	RunTypes []flow.RunType `json:"run_types"`
}

// FoundRuns answers a RunSearch.
type FoundRuns struct {
	// Count is the number of all matches, whatever the limit.
	Count int        `json:"count"`
	Runs  []FoundRun `json:"runs"`
}

// FoundRun is a run as a task sees it.
type FoundRun struct {
	ID              int64           `json:"id"`
	DAGID           string          `json:"dag_id"`
	RunID           string          `json:"run_id"`
	RunType         flow.RunType    `json:"run_type"`
	State           flow.State      `json:"state"`
	LogicalDate     *time.Time      `json:"logical_date"`
	IntervalStart   *time.Time      `json:"data_interval_start"`
	IntervalEnd     *time.Time      `json:"data_interval_end"`
	RunAfter        time.Time       `json:"run_after"`
	QueuedAt        time.Time       `json:"queued_at"`
	StartedAt       *time.Time      `json:"start_date"`
	EndedAt         *time.Time      `json:"end_date"`
	Conf            json.RawMessage `json:"conf"`
	ExternalTrigger bool            `json:"external_trigger"`
	TriggeredBy     string          `json:"triggered_by"`
	ClearNumber     int             `json:"clear_number"`
}

// InstanceSearch holds the parameters of the call find_instances.
type InstanceSearch struct {
	Search
	TaskIDs    []string `json:"task_ids"`
	MapIndexes []int    `json:"map_indexes"`
}

// FoundInstances answers an InstanceSearch.
type FoundInstances struct {
	// Count is the number of all matches, whatever the limit.
	Count     int             `json:"count"`
	Instances []FoundInstance `json:"instances"`
}

// FoundInstance is a task instance as a task sees it.
type FoundInstance struct {
	DAGID       string     `json:"dag_id"`
	RunID       string     `json:"run_id"`
	LogicalDate *time.Time `json:"logical_date"`
	TaskID      string     `json:"task_id"`
	MapIndex    int        `json:"map_index"`
	State       flow.State `json:"state"`
	TryNumber   int        `json:"try_number"`
	MaxTries    int        `json:"max_tries"`
	StartedAt   *time.Time `json:"start_date"`
	EndedAt     *time.Time `json:"end_date"`
	Operator    string     `json:"operator"`
	Pool        string     `json:"pool"`
	Queue       string     `json:"queue"`
	Hostname    string     `json:"hostname"`
}

// FoundDAG answers the call find_dag.
type FoundDAG struct {
	DAGID        string     `json:"dag_id"`
	Paused       bool       `json:"is_paused"`
	Removed      bool       `json:"is_stale"`
	File         string     `json:"file"`
	Owners       []string   `json:"owners"`
	Tags         []string   `json:"tags"`
	NextRunAfter *time.Time `json:"next_run_after"`
	// Groups gives each task of the live version its chain of groups.
	Groups map[string][]string `json:"groups"`
}
