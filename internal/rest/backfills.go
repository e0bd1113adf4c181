package rest

import (
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Medusa's own routes of backfills. CreateBackfill answers 200 to a dry run.
var (
	ListBackfills   = get[BackfillList](MedusaRoot + "/backfills")
	CreateBackfill  = create[BackfillRequest, BackfillResult](MedusaRoot + "/backfills")
	GetBackfill     = get[BackfillDetails](MedusaRoot + "/backfills/{id}")
	PauseBackfill   = post[None, DatedInstanceList](MedusaRoot + "/backfills/{id}/pause")
	UnpauseBackfill = post[None, DatedInstanceList](MedusaRoot + "/backfills/{id}/unpause")
	CancelBackfill  = post[None, DatedInstanceList](MedusaRoot + "/backfills/{id}/cancel")
	RetryBackfill   = post[None, DatedInstanceList](MedusaRoot + "/backfills/{id}/retry")
)

// DefaultBackfillRuns is how many runs of a backfill are active at once, unless it says otherwise.
const DefaultBackfillRuns = 10

// BackfillRequest asks for runs of past periods.
type BackfillRequest struct {
	DAGID    string `json:"dag_id"`
	FromDate string `json:"from_date"`
	ToDate   string `json:"to_date"`
	// Tasks is nil for every task.
	Tasks      []string `json:"tasks,omitzero"`
	Isolated   bool     `json:"isolated,omitzero"`
	Downstream bool     `json:"downstream,omitzero"`
	// Reprocess is none by default.
	Reprocess     flow.Reprocess  `json:"reprocess_behavior,omitzero"`
	Conf          json.RawMessage `json:"dag_run_conf,omitzero"`
	MaxActiveRuns *int            `json:"max_active_runs,omitzero"`
	Backwards     bool            `json:"run_backwards,omitzero"`
	DryRun        bool            `json:"dry_run,omitzero"`
}

// BackfillResult says what a backfill makes.
type BackfillResult struct {
	// ID is nil for a dry run.
	ID       *int64        `json:"id"`
	Isolated bool          `json:"isolated"`
	Runs     []BackfillRun `json:"runs"`
	Warnings []string      `json:"warnings"`
}

// BackfillAction is what a backfill does for one period.
type BackfillAction string

// A backfill makes a run, clears the run that exists, or leaves that run alone.
const (
	ActionNew    BackfillAction = "new"
	ActionRerun  BackfillAction = "rerun"
	ActionExists BackfillAction = "exists"
)

// BackfillRun is one period of one DAG in a backfill.
type BackfillRun struct {
	DAGID       string         `json:"dag_id"`
	Date        string         `json:"date"`
	LogicalDate Time           `json:"logical_date"`
	Action      BackfillAction `json:"action"`
	// Tasks is null when every task is selected.
	Tasks []string `json:"tasks" nullable:"true"`
}

// BackfillState is how far a backfill has got.
type BackfillState string

// The states of a backfill. The first two have unfinished runs.
const (
	BackfillRunning   BackfillState = "running"
	BackfillPaused    BackfillState = "paused"
	BackfillCancelled BackfillState = "cancelled"
	BackfillFailed    BackfillState = "failed"
	BackfillSucceeded BackfillState = "success"
)

// Backfill is a backfill with its progress.
type Backfill struct {
	ID            int64           `json:"id"`
	DAGID         string          `json:"dag_id"`
	FromDate      string          `json:"from_date"`
	ToDate        string          `json:"to_date"`
	Tasks         []string        `json:"tasks"`
	Isolated      bool            `json:"isolated"`
	Downstream    bool            `json:"downstream"`
	Reprocess     flow.Reprocess  `json:"reprocess_behavior"`
	Conf          json.RawMessage `json:"dag_run_conf"`
	MaxActiveRuns int             `json:"max_active_runs"`
	Backwards     bool            `json:"run_backwards"`
	State         BackfillState   `json:"state"`
	// Runs counts the runs in each state.
	Runs      map[flow.State]int `json:"runs"`
	CreatedBy string             `json:"created_by"`
	CreatedAt Time               `json:"created_at"`
}

// BackfillList is a page of backfills.
type BackfillList struct {
	Backfills []Backfill `json:"backfills"`
	Total     int        `json:"total_entries"`
}

// BackfillDetails is a backfill with its task instances.
type BackfillDetails struct {
	Backfill
	Instances []DatedInstance `json:"task_instances"`
}
