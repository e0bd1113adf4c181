package reasons

import "github.com/medusa-scheduler/medusa/internal/i18n"

// WaitDeadNode is the wait of an attempt whose node has stopped answering.
const WaitDeadNode Code = "dead_node"

// Why an attempt on a dead node has not ended.
var (
	NodeDead = define(WaitDeadNode, "node_dead",
		"its node %s has stopped answering, and may still run it; the attempt ends when the node returns, is deleted or is tainted out-of-service",
		"其节点 %s 已无响应，任务可能仍在该节点上运行；节点恢复、被删除或被加上污点 node.kubernetes.io/out-of-service 后，本次尝试才会结束")
	NodeDeadUntil = define(WaitDeadNode, "node_dead_until",
		"its node %s has stopped answering, and may still run it; the attempt ends at %s, or once the node is deleted or is tainted out-of-service",
		"其节点 %s 已无响应，任务可能仍在该节点上运行；本次尝试将于 %s 结束，若节点被删除或被加上污点 node.kubernetes.io/out-of-service 则会提前结束")
)

// Why a pod did not get as far as its task.
var (
	PodNotReady = i18n.Define("pod_not_ready",
		"the pod could not fetch the task from the task API, or could not store it",
		"Pod 无法从任务 API 获取任务，或无法保存它")
	ImageUserRefused = i18n.Define("image_user_refused",
		"%s; give the pod a numeric runAsUser, in the task or in the environment's pod template",
		"%s；请在任务或环境的 Pod 模板中为 Pod 指定数字形式的 runAsUser")
)
