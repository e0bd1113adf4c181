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
	InterpreterLost = i18n.Define("interpreter_lost", "the Python interpreter was lost: %s", "Python 解释器已丢失：%s")
	CannotFork      = i18n.Define("cannot_fork", "the Python interpreter cannot fork: %s", "Python 解释器无法创建子进程：%s")
	NeedsXComImage  = i18n.Define("needs_xcom_image",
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

// Why a worker cannot start an attempt, or cannot go on with one.
var (
	WorkerShutDown = i18n.Define("worker_shut_down", "its worker was shut down", "其 Worker 已关闭")
	CannotWriteLog = i18n.Define("cannot_write_log", "the worker cannot write a log: %s", "Worker 无法写入日志：%s")
	OtherRunner    = i18n.Define("other_runner", "it was started by a worker with another runner", "它是由使用另一种运行器的 Worker 启动的")
	KJobTooLarge   = i18n.Define("kjob_too_large",
		"kjob: the command grows to more than %s MiB; put the work in the image",
		"kjob：命令展开后超过 %s MiB；请把这些工作放进镜像")
	KJobNestedReplacement = i18n.Define("kjob_nested_replacement",
		"kjob: one ${NAME//a/b} cannot be inside another",
		"kjob：${NAME//a/b} 不能嵌套")
	TemplateNotYAML = i18n.Define("template_not_yaml",
		"the pod_template_file is not the YAML of a Pod: %s",
		"pod_template_file 不是 Pod 的 YAML：%s")
	TemplateNotPod = i18n.Define("template_not_pod",
		"the pod_template_file must hold a Pod, and not a %s",
		"pod_template_file 的内容必须是 Pod，而不是 %s")
)

// What the process runner cannot do.
var (
	CwdUnusable = i18n.Define("cwd_unusable", "the task's cwd cannot be used: %s", "无法使用任务的 cwd：%s")
	// EnvironmentImage stands for the name of the image in the next two, if a pod names none.
	EnvironmentImage = i18n.Define("environment_image", "of its environment", "（其环境的默认镜像）")
	NoContainers     = i18n.Define("no_containers",
		"this task runs in the image %s, and the process runner has no containers; use --runner kubernetes, or --ignore-images to run its command on this machine",
		"此任务在镜像 %s 中运行，而进程运行器没有容器；请使用 --runner kubernetes，或用 --ignore-images 在本机运行其命令")
	OnlyImageKnows = i18n.Define("only_image_knows",
		"only the image %s knows what this task runs; give the task a command, or use --runner kubernetes",
		"只有镜像 %s 知道此任务要运行什么；请为任务指定命令，或使用 --runner kubernetes")
	MayRunElsewhere = i18n.Define("may_run_elsewhere",
		"its worker on %s is gone, and its process may still run there; start a worker on that machine, or clear or mark the task",
		"它在 %s 上的 Worker 已不在，但其进程可能仍在那里运行；请在那台机器上启动 Worker，或者重跑或标记此任务")
	CodeRemoved = i18n.Define("code_removed",
		"files of Medusa's code cache were removed while the task needed them",
		"任务使用期间，Medusa 代码缓存中的文件被删除")
	OrphanHasLock = i18n.Define("orphan_has_lock",
		"a process that the task has left running cannot be killed; it may have %s open",
		"任务遗留的进程无法终止；它可能仍打开着 %s")
)

// Why an attempt gets no Job, or its pod does not get the run's code.
var (
	NoImage = i18n.Define("no_image",
		"the task names no image, and the workers on queue %q have no --default-image",
		"任务未指定镜像，队列 %q 的 Worker 也没有 --default-image")
	NamespaceRefused = i18n.Define("namespace_refused",
		"this environment does not let tasks use the namespace %q; its workers can, with --allow-namespace",
		"此环境不允许任务使用命名空间 %q；可用其 Worker 的 --allow-namespace 放行")
	AccountRefused = i18n.Define("account_refused",
		"this environment does not let tasks use the service account %q; its workers can, with --allow-service-account",
		"此环境不允许任务使用服务账号 %q；可用其 Worker 的 --allow-service-account 放行")
	PrivilegeRefused = i18n.Define("privilege_refused",
		"this environment does not let tasks use %s; its workers can, with --allow-pod %s",
		"此环境不允许任务使用%s；可用其 Worker 的 --allow-pod %s 放行")
	PythonNeedsURL = i18n.Define("python_needs_url",
		"a Python task needs the task API; give the worker --url, the web's address as pods reach it",
		"Python 任务需要任务 API；请为 Worker 指定 --url，即 Pod 访问 Web 所用的地址")
	CodeNeedsURL = i18n.Define("code_needs_url",
		"the task names the DAG folder, which its pod fetches from the task API; give the worker --url, the web's address as pods reach it",
		"任务引用了 DAG 目录，其 Pod 要从任务 API 获取该目录；请为 Worker 指定 --url，即 Pod 访问 Web 所用的地址")
	FetchFailed      = i18n.Define("fetch_failed", "the container that fetches the DAG folder %s", "获取 DAG 目录的容器失败：%s")
	ImageLacksPython = i18n.Define("image_lacks_python",
		"this is a Python task, and its image has no python3",
		"这是 Python 任务，但其镜像中没有 python3")
	CodeImageLacksPython = i18n.Define("code_image_lacks_python",
		"the task names the DAG folder, and the image that fetches it has no python3; name one that has with the workers' --code-image",
		"任务引用了 DAG 目录，但用来获取它的镜像中没有 python3；请用 Worker 的 --code-image 指定带 python3 的镜像")
)

// The parts of a pod that PrivilegeRefused names.
var (
	NodeNetwork         = i18n.Define("node_network", "the node's network", "节点的网络")
	NodeProcesses       = i18n.Define("node_processes", "the node's processes", "节点的进程")
	NodeIPC             = i18n.Define("node_ipc", "the node's IPC", "节点的 IPC")
	NodePath            = i18n.Define("node_path", "the node's path %s", "节点的路径 %s")
	NodePort            = i18n.Define("node_port", "the node's port %s", "节点的端口 %s")
	PrivilegedContainer = i18n.Define("privileged_container", "a privileged container", "特权容器")
	UnmaskedProc        = i18n.Define("unmasked_proc", "an unmasked /proc", "未屏蔽的 /proc")
	AddedCapability     = i18n.Define("added_capability", "the added capability %s", "额外的权能 %s")
	UnconfinedSeccomp   = i18n.Define("unconfined_seccomp", "an unconfined seccomp profile", "不受限的 seccomp 配置")
	UnconfinedAppArmor  = i18n.Define("unconfined_apparmor", "an unconfined AppArmor profile", "不受限的 AppArmor 配置")
	OwnSELinux          = i18n.Define("own_selinux", "an SELinux type, user or role of their own", "自定的 SELinux 类型、用户或角色")
	HostProcess         = i18n.Define("host_process", "a host process", "宿主机进程")
)
