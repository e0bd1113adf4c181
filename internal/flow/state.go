package flow

import "slices"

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
func (s State) Active() bool { return s == Queued || s == Running || s == Deferred }

// tellingOrder puts first the states that most need attention.
var tellingOrder = []State{
	Failed, UpstreamFailed, UpForRetry, Running, Deferred, UpForReschedule, Queued, Scheduled, None, Success, Skipped, Removed,
}

// TaskStates gives each task of a run one state, however many instances it has.
type TaskStates map[string]State

// Add takes one instance into account.
func (t TaskStates) Add(taskID string, state State) {
	if earlier, seen := t[taskID]; !seen || slices.Index(tellingOrder, state) < slices.Index(tellingOrder, earlier) {
		t[taskID] = state
	}
}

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
