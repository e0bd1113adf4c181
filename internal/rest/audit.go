package rest

// The routes of the audit, which Airflow calls its event log.
var (
	ListAudit     = get[AuditList](AirflowRoot + "/eventLogs")
	GetAuditEntry = get[AuditEntry](AirflowRoot + "/eventLogs/{event_log_id}")
)

// AuditEntry is one change that a person made.
type AuditEntry struct {
	ID          int64   `json:"event_log_id"`
	When        Time    `json:"when"`
	Event       string  `json:"event"`
	Owner       string  `json:"owner"`
	DAGID       *string `json:"dag_id"`
	RunID       *string `json:"run_id"`
	TaskID      *string `json:"task_id"`
	MapIndex    Null    `json:"map_index"`
	TryNumber   Null    `json:"try_number"`
	LogicalDate Null    `json:"logical_date"`
	// Extra is the text of a JSON object, which has the request, its body and its note.
	Extra string `json:"extra"`
}

// AuditList is a page of the audit.
type AuditList struct {
	Entries []AuditEntry `json:"event_logs"`
	Total   int          `json:"total_entries"`
}
