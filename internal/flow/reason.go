package flow

import "fmt"

// ReasonCode is the kind of a wait, for programs.
type ReasonCode string

// Why a DAG, a run or a task instance does not move.
const (
	WaitNotDue      ReasonCode = "not_due"
	WaitRetry       ReasonCode = "retry"
	WaitHeld        ReasonCode = "held"
	WaitPoke        ReasonCode = "next_poke"
	WaitTime        ReasonCode = "time"
	WaitOtherDAG    ReasonCode = "other_dag"
	WaitAssets      ReasonCode = "assets"
	WaitTimetable   ReasonCode = "timetable"
	WaitSensorLimit ReasonCode = "sensor_limit"
	WaitPaused      ReasonCode = "paused"
	WaitOldAttempt  ReasonCode = "previous_attempt"
	WaitOwnPast     ReasonCode = "own_past"
	WaitUpstream    ReasonCode = "upstream"
	WaitRunLimit    ReasonCode = "run_limit"
	WaitTaskLimit   ReasonCode = "task_limit"
	WaitPool        ReasonCode = "pool"
	WaitNoWorker    ReasonCode = "no_worker"
	WaitWorkersBusy ReasonCode = "workers_busy"
	WaitStarting    ReasonCode = "starting"
	WaitWorkerLost  ReasonCode = "worker_lost"
)

// Why something ended without running.
const (
	EndTriggerRule ReasonCode = "trigger_rule"
	EndHeld        ReasonCode = "skipped_ahead"
	EndNotSelected ReasonCode = "not_selected"
	EndEmptyWindow ReasonCode = "empty_window"
	EndMapping     ReasonCode = "mapping"
	EndFailFast    ReasonCode = "fail_fast"
	EndBranch      ReasonCode = "branch"
	EndRunTimeout  ReasonCode = "run_timeout"
	EndRunStopped  ReasonCode = "run_stopped"
	EndMarked      ReasonCode = "marked"
	EndUnreadable  ReasonCode = "unreadable"
)

// Reason says why something waits, or why it ended without running. The zero value is no reason.
type Reason struct {
	Code ReasonCode `json:"code"`
	Text string     `json:"text"`
}

// Reasonf builds a Reason.
func Reasonf(code ReasonCode, format string, args ...any) Reason {
	return Reason{code, fmt.Sprintf(format, args...)}
}

// UpstreamReason holds no counts, so that a parent's end does not rewrite the row of every child.
func UpstreamReason(rule TriggerRule) Reason {
	return Reason{WaitUpstream, "its upstream tasks do not meet the rule " + string(rule) + " yet"}
}
