package reasons

import "github.com/medusa-scheduler/medusa/internal/i18n"

// The kinds of cause that only `why` and the forecast give. They are never stored.
const (
	Unknown  Code = "unknown"
	Hidden   Code = "hidden"
	Stale    Code = "stale"
	Repeated Code = "repeated"
	Deadlock Code = "deadlock"
)

// What `why` says in place of a stored reason.
var (
	IsStale = define(Stale, "is_stale",
		"succeeded, but is stale: something that it depends on has been cleared since",
		"已成功但已过期：其依赖的任务此后被重跑过")
	IsDeadlocked = define(Deadlock, "is_deadlocked",
		"DEADLOCK, as it waits for itself through the tasks above; change an edge, or mark one of them",
		"死锁：它经由上述任务等待自己；请修改依赖，或标记其中一个")
	SeeAbove     = define(Repeated, "see_above", "see above", "见上文")
	ParentHidden = define(Hidden, "parent_hidden", "not ready, and not a DAG of your teams", "未就绪，且不属于你的团队")
	TaskNotInRun = define(Unknown, "task_not_in_run",
		"that run has no such task, and never will unless it is cleared",
		"该运行没有这个任务，除非重跑，否则以后也不会有")

	HoursReady       = define(WaitOtherDAG, "hours_ready", "%s of %s hours ready", "%[2]s 个小时中已就绪 %[1]s 个")
	DaysReady        = define(WaitOtherDAG, "days_ready", "%s of %s days ready", "%[2]s 天中已就绪 %[1]s 天")
	PeriodsReady     = define(WaitOtherDAG, "periods_ready", "%s of %s periods ready", "%[2]s 个周期中已就绪 %[1]s 个")
	SomeParentsReady = define(WaitOtherDAG, "some_parents_ready", "%s of %s parents ready", "%[2]s 个上游中已就绪 %[1]s 个")
	WaitsForPast     = define(WaitOwnPast, "waits_for_past", "waiting for its previous period", "正在等待自己的上一周期")
	DueBut           = define(WaitRunLimit, "due_but", "its run is due, but %s", "已到运行时间，但%s")
)

// The other words of `why`.
var (
	NotMadeYet    = i18n.Define("not_made_yet", "the scheduler has not made it yet", "调度器尚未创建它")
	NeverRan      = i18n.Define("never_ran", "it has had no run, and runs only when it is triggered", "尚无运行，且只在被触发时运行")
	AllSucceeded  = i18n.Define("all_succeeded", "all %s runs have succeeded", "%s 个运行全部成功")
	RunningFor    = i18n.Define("running_for", "running for %s", "已运行 %s")
	Exit          = i18n.Define("exit", "exit %s", "退出码 %s")
	TryFailed     = i18n.Define("try_failed", "try %s failed, %s; %s", "第 %s 次尝试失败，%s；%s")
	NoRetriesLeft = i18n.Define("no_retries_left", "FAILED, %s, no retries left", "失败，%s，重试次数已用完")
	TakenBy       = i18n.Define("taken_by", "%s, held by:", "%s，占用者：")
	Stopping      = i18n.Define("stopping", "stopping", "正在终止")
)

// The states, as `why` spells them.
var (
	StateWaiting         = i18n.Define("state_waiting", "waiting", "等待中")
	StateScheduled       = i18n.Define("state_scheduled", "scheduled", "等待槽位")
	StateQueued          = i18n.Define("state_queued", "queued", "排队中")
	StateRunning         = i18n.Define("state_running", "running", "运行中")
	StateUpForRetry      = i18n.Define("state_up_for_retry", "up for retry", "等待重试")
	StateUpForReschedule = i18n.Define("state_up_for_reschedule", "up for reschedule", "等待再次探测")
	StateDeferred        = i18n.Define("state_deferred", "deferred", "等待条件")
	StateSucceeded       = i18n.Define("state_succeeded", "succeeded", "已成功")
	StateFailed          = i18n.Define("state_failed", "FAILED", "失败")
	StateSkipped         = i18n.Define("state_skipped", "skipped", "已跳过")
	StateUpstreamFailed  = i18n.Define("state_upstream_failed", "upstream failed", "上游失败")
	StateRemoved         = i18n.Define("state_removed", "removed", "已移除")
)

// The words of the forecast.
var (
	Failed            = i18n.Define("failed", "failed", "失败")
	CutShort          = i18n.Define("cut_short", "its run was cut short", "它的运行被提前终止")
	WaitsForItself    = i18n.Define("waits_for_itself", "%s waits for itself", "%s 在等待自己")
	NoRunScheduled    = i18n.Define("no_run_scheduled", "%s has no run scheduled for %s", "%s 在 %s 没有计划运行")
	WasNeverScheduled = define(NeverScheduled, "was_never_scheduled", "was never scheduled", "从未被调度")

	AndNoRoom = i18n.Define("and_no_room",
		"%s (and %s is at its max_active_runs)",
		"%s（且 %s 已达到 max_active_runs）")
	AlsoWaitsForHidden = i18n.Define("also_waits_for_hidden",
		"it also waits for %s, which is not a DAG of your teams",
		"它还在等待 %s，该 DAG 不属于你的团队")
	ParentsNotKnown = i18n.Define("parents_not_known",
		"which runs of %s it waits for is not known yet",
		"尚不知道它等待 %s 的哪些运行")
)
