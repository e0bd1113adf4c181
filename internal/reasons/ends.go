package reasons

import "github.com/medusa-scheduler/medusa/internal/i18n"

// The kinds of ending that no attempt has brought about.
const (
	EndTriggerRule Code = "trigger_rule"
	EndHeld        Code = "skipped_ahead"
	EndNotSelected Code = "not_selected"
	EndEmptyWindow Code = "empty_window"
	EndMapping     Code = "mapping"
	EndFailFast    Code = "fail_fast"
	EndBranch      Code = "branch"
	EndRunTimeout  Code = "run_timeout"
	EndRunStopped  Code = "run_stopped"
	EndMarked      Code = "marked"
	EndUnreadable  Code = "unreadable"
	EndImported    Code = "imported"
)

// Why the scheduler has ended a task instance or a run.
var (
	RuleCannotBeMet = define(EndTriggerRule, "rule_cannot_be_met",
		"its upstream tasks cannot meet the rule %s: %s",
		"上游任务无法满足规则 %s：%s")
	SetupsDidNotSucceed = define(EndTriggerRule, "setups_did_not_succeed",
		"it needs all its setup tasks to succeed: %s",
		"需要其所有 setup 任务成功：%s")

	SkippedAhead = define(EndHeld, "skipped_ahead", "%s had it skipped%s", "%s 要求跳过它%s")
	NotSelected  = define(EndNotSelected, "not_selected", "the backfill did not select it", "补数未选中它")
	NotChosen    = define(EndBranch, "not_chosen", "%s did not choose it", "%s 没有选择它")

	SourceSkipped  = define(EndMapping, "source_skipped", "it is mapped over %s, which was skipped", "它映射自 %s，而后者已跳过")
	SourceFailed   = define(EndMapping, "source_failed", "it is mapped over %s, which failed", "它映射自 %s，而后者已失败")
	FewerInstances = define(EndMapping, "fewer_instances", "the task now has fewer instances", "该任务的实例数已减少")
	NothingToMap   = define(EndMapping, "nothing_to_map", "there is nothing to map over", "没有可映射的元素")
	NoListPushed   = define(EndMapping, "no_list_pushed", "%s pushed no list or dict to map over", "%s 没有推送可映射的列表或字典")
	MapTooLong     = define(EndMapping, "map_too_long",
		"it would have more than %s instances, which is the limit; map over batches",
		"实例数将超过上限 %s；请按批次映射")

	FailFast    = define(EndFailFast, "fail_fast", "%s failed, and the DAG has fail_fast", "%s 失败，且 DAG 设置了 fail_fast")
	RunTimedOut = define(EndRunTimeout, "run_timed_out",
		"the run took longer than its dagrun_timeout of %s",
		"运行超过了 dagrun_timeout（%s）")
	Unreadable = define(EndUnreadable, "unreadable",
		"the stored definition of this run cannot be read",
		"无法读取本次运行已存储的定义")
	Imported = define(EndImported, "imported", "it was imported from Airflow", "从 Airflow 导入")
)

// How a task's parents have ended.
var (
	CountSucceeded = i18n.Define("count_succeeded", "%s succeeded", "%s 个成功")
	CountFailed    = i18n.Define("count_failed", "%s failed", "%s 个失败")
	CountSkipped   = i18n.Define("count_skipped", "%s skipped", "%s 个跳过")
)

// What a person has done.
var (
	MarkedSuccess = define(EndMarked, "marked_success", "marked success by %s", "被 %s 置为成功")
	MarkedFailed  = define(EndMarked, "marked_failed", "marked failed by %s", "被 %s 置为失败")
	MarkedSkipped = define(EndMarked, "marked_skipped", "marked skipped by %s", "被 %s 置为跳过")
	StreamStopped = define(EndMarked, "stream_stopped", "stopped by %s", "被 %s 停止")
	TaskRemoved   = define(EndMarked, "task_removed", "the DAG no longer has this task", "DAG 已没有这个任务")

	BackfillCancelled = define(EndMarked, "backfill_cancelled", "cancelled with its backfill by %s", "随补数一起被 %s 取消")
	// RunWas wraps the reason of a run for the run's instances.
	RunWas = define(EndRunStopped, "run_was", "the run was %s", "本次运行%s")

	ClearedBy = i18n.Define("cleared_by", "cleared by %s", "被 %s 重跑")
)

// The ways to join two texts.
var (
	WithComma     = i18n.Define("with_comma", "%s, %s", "%s，%s")
	WithSemicolon = i18n.Define("with_semicolon", "%s; %s", "%s；%s")
	WithColon     = i18n.Define("with_colon", "%s: %s", "%s：%s")
)
