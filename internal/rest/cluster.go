package rest

import (
	"encoding/json"
)

// The routes that describe the processes of an installation. StreamEvents sends server-sent events.
var (
	GetHealth    = get[Health](AirflowRoot + "/monitor/health")
	GetVersion   = get[Version](AirflowRoot + "/version")
	ListJobs     = get[JobList](AirflowRoot + "/jobs")
	ListWorkers  = get[WorkerList](MedusaRoot + "/workers")
	GetCluster   = get[Cluster](MedusaRoot + "/cluster")
	StreamEvents = get[Stream](MedusaRoot + "/events")
	GetOpenAPI   = get[json.RawMessage](MedusaRoot + "/openapi.json")
)

// Health has a status, healthy or unhealthy, for each of Airflow's components.
type Health struct {
	Database     DatabaseHealth     `json:"metadatabase"`
	Scheduler    SchedulerHealth    `json:"scheduler"`
	DAGProcessor DAGProcessorHealth `json:"dag_processor"`
	Triggerer    TriggererHealth    `json:"triggerer"`
}

// DatabaseHealth says whether the database answers.
type DatabaseHealth struct {
	Status string `json:"status"`
}

// SchedulerHealth says whether a scheduler leads.
type SchedulerHealth struct {
	Status      string `json:"status"`
	HeartbeatAt *Time  `json:"latest_scheduler_heartbeat"`
}

// DAGProcessorHealth repeats the scheduler's health, because the scheduler loads the DAG files.
type DAGProcessorHealth struct {
	Status      string `json:"status"`
	HeartbeatAt *Time  `json:"latest_dag_processor_heartbeat"`
}

// TriggererHealth is empty, because Medusa has no triggerer.
type TriggererHealth struct {
	Status      Null `json:"status"`
	HeartbeatAt Null `json:"latest_triggerer_heartbeat"`
}

// Version is Medusa's release.
type Version struct {
	Version    string `json:"version"`
	GitVersion Null   `json:"git_version"`
}

// Job is the leading scheduler or a worker, in Airflow's fields.
type Job struct {
	ID          int64   `json:"id"`
	Type        string  `json:"job_type"`
	State       string  `json:"state"`
	Hostname    string  `json:"hostname"`
	Executor    *string `json:"executor_class"`
	HeartbeatAt *Time   `json:"latest_heartbeat"`
	DAGID       Null    `json:"dag_id"`
	StartedAt   Null    `json:"start_date"`
	EndedAt     Null    `json:"end_date"`
	Unixname    Null    `json:"unixname"`
}

// JobList is a page of jobs.
type JobList struct {
	Jobs  []Job `json:"jobs"`
	Total int   `json:"total_entries"`
}

// Worker is a worker that is registered.
type Worker struct {
	Address     string   `json:"address"`
	Queues      []string `json:"queues"`
	Runner      string   `json:"runner"`
	Slots       int      `json:"slots"`
	Busy        int      `json:"busy_slots"`
	HeartbeatAt Time     `json:"latest_heartbeat"`
}

// WorkerList has every worker.
type WorkerList struct {
	Workers []Worker `json:"workers"`
	Total   int      `json:"total_entries"`
}

// Cluster has the leader, the live deploy and the workers.
type Cluster struct {
	Leader  Leader   `json:"leader"`
	Deploy  *Deploy  `json:"deploy"`
	Pinned  *Pin     `json:"pinned"`
	Workers []Worker `json:"workers"`
}

// Leader is the scheduler that took the latest term.
type Leader struct {
	Identity    string `json:"identity"`
	Term        int64  `json:"term"`
	HeartbeatAt *Time  `json:"heartbeat_at"`
	Healthy     bool   `json:"healthy"`
}
