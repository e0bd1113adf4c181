package reasons

import "github.com/medusa-scheduler/medusa/internal/i18n"

// How an attempt has ended that the scheduler carried out itself.
var (
	TimeHasCome   = i18n.Define("time_has_come", "it is past %s", "已过 %s")
	MarkerSet     = i18n.Define("marker_set", "clearing this task also clears %s of %s", "重跑此任务时也会重跑 %[2]s 的 %[1]s")
	RunTriggered  = i18n.Define("run_triggered", "triggered the run %s of %s", "已触发 %[2]s 的运行 %[1]s")
	RunExists     = i18n.Define("run_exists", "%s already has the run %s", "%s 已有运行 %s")
	SensorTimeout = i18n.Define("sensor_timeout", "the sensor's timeout of %s has passed", "Sensor 已超时（%s）")
	WaitTimeout   = i18n.Define("wait_timeout", "its execution_timeout of %s has passed", "已超过 execution_timeout（%s）")
	// BySetting names the argument of the operator that has caused an ending.
	BySetting = i18n.Define("by_setting", "%s (%s)", "%s（%s）")

	NoLogicalDate = i18n.Define("no_logical_date",
		"this run has no logical date by which to find the run of %s; trigger it with one",
		"本次运行没有逻辑日期，无法据此找到 %s 的运行；请带逻辑日期触发")
	KindChanged = i18n.Define("kind_changed",
		"loading the file again made this a task of another kind",
		"重新加载文件后，此任务变成了另一种类型")
)

// How an attempt has ended on a worker.
var (
	ExitCode    = i18n.Define("exit_code", "exit code %s", "退出码 %s")
	ExitStatus  = i18n.Define("exit_status", "exited with status %s", "退出码 %s")
	ExitSkips   = i18n.Define("exit_skips", "exit code %s asks for a skip", "退出码 %s 表示跳过")
	Signalled   = i18n.Define("signalled", "it was ended by signal %s (%s)", "被信号 %s（%s）终止")
	RanTooLong  = i18n.Define("ran_too_long", "it ran longer than its execution_timeout of %s", "运行时间超过了 execution_timeout（%s）")
	ExitedEarly = i18n.Define("exited_early",
		"the process exited with status 0 before the task had finished",
		"任务尚未完成，进程就以状态 0 退出了")
	Killed = i18n.Define("killed",
		"it was killed (SIGKILL), possibly because the machine ran out of memory",
		"被强制终止（SIGKILL），可能是机器内存不足")
	WorkerDied = i18n.Define("worker_died",
		"its worker died while it was running, so its outcome is unknown",
		"运行期间其 Worker 已终止，结果未知")
	NeedsXComImage = i18n.Define("needs_xcom_image",
		"%s; name one with the workers' --xcom-image",
		"%s；请用 Worker 的 --xcom-image 指定")
)

// What is wrong with the file in which a container leaves its result.
var (
	ResultNotUTF8   = i18n.Define("result_not_utf8", "it must be UTF-8", "必须是 UTF-8 编码")
	ResultNotObject = i18n.Define("result_not_object", "multiple_outputs needs it to hold a JSON object", "multiple_outputs 要求其内容为 JSON 对象")
	ResultTooLarge  = i18n.Define("result_too_large",
		"it passes the limit of %s MiB; store the data elsewhere and pass its address",
		"超过了 %s MiB 的上限；请把数据存到别处，只传递其地址")
	ResultNotJSON = i18n.Define("result_not_json",
		"it must hold JSON, in which text has quotes around it: %s",
		"内容必须是 JSON，其中的文本要加引号：%s")
	ResultKeyTooLong = i18n.Define("result_key_too_long",
		"with multiple_outputs, each key must have 1 to %s characters",
		"使用 multiple_outputs 时，每个键须为 1 到 %s 个字符")
)
