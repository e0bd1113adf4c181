package rest

import (
	"encoding/json"
)

// The routes that run one task outside history, once or as a stream.
var (
	RunTask     = create[AdHocRequest, AdHocRun](MedusaRoot + DAGPath + "/tasks/{task}/run")
	StartStream = create[StreamRequest, AdHocRun](MedusaRoot + DAGPath + "/tasks/{task}/start")
	StopStream  = post[None, AdHocRun](MedusaRoot + DAGPath + "/tasks/{task}/stop")
	ListStreams = get[StreamList](MedusaRoot + "/streams")
)

// AdHocRequest runs a task once.
type AdHocRequest struct {
	// Date is a local date. By default the task runs for the latest period that is due.
	Date string          `json:"date,omitzero"`
	Conf json.RawMessage `json:"conf,omitzero"`
}

// StreamRequest starts a streaming task.
type StreamRequest struct {
	Conf json.RawMessage `json:"conf,omitzero"`
}

// AdHocRun is the run that holds the one task.
type AdHocRun struct {
	DAGID       string `json:"dag_id"`
	TaskID      string `json:"task_id"`
	RunID       string `json:"dag_run_id"`
	LogicalDate *Time  `json:"logical_date"`
}

// StreamList has the streams that have been started.
type StreamList struct {
	Streams []DatedInstance `json:"streams"`
	Total   int             `json:"total_entries"`
}
