package rest

// The routes of deploys, and of the problems found in their files.
var (
	ListDeploys      = get[DeployList](MedusaRoot + "/deploys")
	RollBack         = post[RollbackRequest, Pin](MedusaRoot + "/deploys/rollback")
	ResumeDeploys    = post[None, Resumed](MedusaRoot + "/deploys/resume")
	ListProblems     = get[ProblemList](MedusaRoot + "/problems")
	ListImportErrors = get[ImportErrorList](AirflowRoot + "/importErrors")
	GetImportError   = get[ImportError](AirflowRoot + "/importErrors/{id}")
)

// Deploy is one content that the DAG folder has had.
type Deploy struct {
	ID        int64  `json:"id"`
	Commit    string `json:"commit"`
	Subject   string `json:"subject"`
	Author    string `json:"author"`
	CreatedAt Time   `json:"created_at"`
	Live      bool   `json:"live"`
	Rollback  bool   `json:"rollback"`
}

// DeployList is a page of deploys, the latest first.
type DeployList struct {
	Deploys []Deploy `json:"deploys"`
	Total   int      `json:"total_entries"`
	Pinned  *Pin     `json:"pinned"`
}

// Pin is a rollback, which keeps an earlier deploy live.
type Pin struct {
	DeployID int64  `json:"deploy_id"`
	Commit   string `json:"commit"`
	By       string `json:"by"`
	At       Time   `json:"at"`
}

// RollbackRequest asks for a Pin.
type RollbackRequest struct {
	// To is a commit or a deploy's id. By default the rollback goes one change back.
	To string `json:"to,omitzero"`
}

// Resumed says that a rollback has ended, so its Pinned is always null.
type Resumed struct {
	Pinned *Pin `json:"pinned"`
}

// Problem is an error or a warning from loading a DAG file.
type Problem struct {
	File      string  `json:"file"`
	Line      *int    `json:"line"`
	IsError   bool    `json:"is_error"`
	Message   string  `json:"message"`
	Traceback *string `json:"traceback"`
	CreatedAt Time    `json:"timestamp"`
	Commit    *string `json:"commit"`
}

// ProblemList is a page of problems.
type ProblemList struct {
	Problems []Problem `json:"problems"`
	Total    int       `json:"total_entries"`
}

// ImportError is a Problem that is an error, in Airflow's fields.
type ImportError struct {
	ID         int64  `json:"import_error_id"`
	CreatedAt  Time   `json:"timestamp"`
	File       string `json:"filename"`
	BundleName string `json:"bundle_name"`
	Trace      string `json:"stack_trace"`
}

// ImportErrorList is a page of import errors.
type ImportErrorList struct {
	Errors []ImportError `json:"import_errors"`
	Total  int           `json:"total_entries"`
}
