package rest

import (
	"encoding/json"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Airflow's routes of backfills.
var (
	ListAirflowBackfills   = get[AirflowBackfillList](AirflowRoot + "/backfills")
	CreateAirflowBackfill  = post[AirflowBackfillRequest, AirflowBackfill](AirflowRoot + "/backfills")
	PreviewAirflowBackfill = post[AirflowBackfillRequest, AirflowBackfillPreview](AirflowRoot + "/backfills/dry_run")
	GetAirflowBackfill     = get[AirflowBackfill](AirflowRoot + "/backfills/{id}")
	PauseAirflowBackfill   = put[None, AirflowBackfill](AirflowRoot + "/backfills/{id}/pause")
	UnpauseAirflowBackfill = put[None, AirflowBackfill](AirflowRoot + "/backfills/{id}/unpause")
	CancelAirflowBackfill  = put[None, AirflowBackfill](AirflowRoot + "/backfills/{id}/cancel")
)

// AirflowBackfillRequest is a BackfillRequest in Airflow's fields.
type AirflowBackfillRequest struct {
	DAGID         string          `json:"dag_id"`
	FromDate      string          `json:"from_date"`
	ToDate        string          `json:"to_date"`
	Conf          json.RawMessage `json:"dag_run_conf,omitzero"`
	Reprocess     flow.Reprocess  `json:"reprocess_behavior,omitzero"`
	MaxActiveRuns *int            `json:"max_active_runs,omitzero"`
	Backwards     bool            `json:"run_backwards,omitzero"`
	// Latest is true by default, and cannot be false.
	Latest *bool `json:"run_on_latest_version,omitzero"`
}

// AirflowBackfill is a backfill in Airflow's fields.
type AirflowBackfill struct {
	ID            int64           `json:"id"`
	DAGID         string          `json:"dag_id"`
	FromDate      Time            `json:"from_date"`
	ToDate        Time            `json:"to_date"`
	Conf          json.RawMessage `json:"dag_run_conf"`
	Reprocess     flow.Reprocess  `json:"reprocess_behavior"`
	MaxActiveRuns int             `json:"max_active_runs"`
	DAGTitle      string          `json:"dag_display_name"`
	Paused        bool            `json:"is_paused"`
	CreatedAt     Time            `json:"created_at"`
	CompletedAt   *Time           `json:"completed_at"`
	UpdatedAt     Time            `json:"updated_at"`
}

// AirflowBackfillList is a page of a DAG's backfills.
type AirflowBackfillList struct {
	Backfills []AirflowBackfill `json:"backfills"`
	Total     int               `json:"total_entries"`
}

// AirflowBackfillPreview has the periods that a backfill would run.
type AirflowBackfillPreview struct {
	Periods []BackfillPeriod `json:"backfills"`
	Total   int              `json:"total_entries"`
}

// BackfillPeriod is a period that a backfill would run.
type BackfillPeriod struct {
	LogicalDate Time `json:"logical_date"`
}
