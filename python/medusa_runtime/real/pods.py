"""Has the real KubernetesPodOperator build its pod, for a worker to run."""

from __future__ import annotations

import copy
from typing import Any

from medusa_runtime.files import source
from medusa_runtime.interface import Context, Task
from medusa_runtime.pods import arguments, models

# The operator falls back on the namespace of its connection. A worker has its environment's instead.
_NO_NAMESPACE = "medusa-chooses"
# These choose a cluster, which in Medusa the queue does.
_IGNORED = {"cluster_context": None, "config_file": None, "kubernetes_conn_id": "kubernetes_default"}


class _NoCluster:
    """Stands in for the operator's hook."""

    is_in_cluster = True

    def get_namespace(self) -> str:
        return _NO_NAMESPACE


def describe(task: Task, context: Context | None, dags_folder: str) -> dict[str, Any]:
    for name, harmless in _IGNORED.items():
        if getattr(task, name, None) not in (None, harmless):
            source.warn_ignored(name, source.line_of(task.dag.task_dict.get(task.task_id)))
    builder = copy.copy(task)
    # A worker reads the result file with a container of its own, and gives the Job a name that is unique.
    vars(builder).update(hook=_NoCluster(), do_xcom_push=False, random_name_suffix=False)
    if isinstance(builder.env_vars, list):
        vars(builder)["env_vars"] = list(builder.env_vars)  # Building the pod adds to the list.
    if task.pod_template_file:
        vars(builder)["pod_template_file"] = arguments.required_template(task, dags_folder)
    pod = models.to_json(builder.build_pod_request_obj(context))
    metadata = pod.setdefault("metadata", {})
    if metadata.get("namespace") == _NO_NAMESPACE:
        del metadata["namespace"]
    if not task.name and not (task.pod_template_file or task.full_pod_spec):
        metadata.pop("name", None)
    metadata["labels"] = {**models.task_labels(task), **metadata.get("labels", {})}
    return {"layers": [pod]}
