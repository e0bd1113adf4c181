package flow

// State is the state of a task instance or of a run, in Airflow's words.
type State string

// A run is Queued, Running, Success or Failed. A task instance can be in any state.
const (
	None            State = ""          // its dependencies are not met
	Scheduled       State = "scheduled" // it waits for a slot
	Queued          State = "queued"    // it has an attempt that has not started
	Running         State = "running"
	UpForRetry      State = "up_for_retry"
	UpForReschedule State = "up_for_reschedule" // a sensor rests between pokes
	Deferred        State = "deferred"          // the scheduler watches its Condition
	Success         State = "success"
	Failed          State = "failed"
	Skipped         State = "skipped"
	UpstreamFailed  State = "upstream_failed"
	Removed         State = "removed" // the run moved to a version that lacks the task
)

// Done reports whether only a person can change the state.
func (s State) Done() bool {
	return s == Success || s == Failed || s == Skipped || s == UpstreamFailed || s == Removed
}

// Active reports whether an attempt carries the instance.
func (s State) Active() bool { return s == Queued || s == Running }

// RunType says how a run came to be.
type RunType string

// The types of run.
const (
	RunScheduled RunType = "scheduled"
	RunManual    RunType = "manual"
	RunBackfill  RunType = "backfill"
	// Airflow 2 says dataset_triggered, and so do the run ids and templates of its DAGs.
	RunAssetTriggered RunType = "asset_triggered"
)
