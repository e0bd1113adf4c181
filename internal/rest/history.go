package rest

import (
	"github.com/medusa-scheduler/medusa/internal/flow/imported"
)

// The routes that bring a DAG's history over from Airflow.
var (
	ListHistory     = get[History](MedusaRoot + DAGPath + "/history")
	ImportHistory   = post[HistoryImport, imported.Result](MedusaRoot + DAGPath + "/history")
	AdvanceSchedule = post[ScheduleAdvance, ScheduleAdvanced](MedusaRoot + DAGPath + "/history/cursor")
)

// History has the runs that an import need not bring again.
type History struct {
	Runs  []imported.KnownRun `json:"runs"`
	Total int                 `json:"total_entries"`
}

// HistoryImport stores runs that another scheduler ran.
type HistoryImport struct {
	Runs   []imported.Run `json:"runs,omitzero"`
	DryRun bool           `json:"dry_run,omitzero"`
}

// ScheduleAdvance has a DAG's schedule go on after an interval.
type ScheduleAdvance struct {
	Start  *string `json:"data_interval_start"`
	End    *string `json:"data_interval_end"`
	DryRun bool    `json:"dry_run,omitzero"`
}

// ScheduleAdvanced is the answer to a ScheduleAdvance.
type ScheduleAdvanced struct {
	// Differs says that one scheduler reads the schedule as intervals, and the other as instants.
	Differs bool `json:"schedule_differs"`
}
