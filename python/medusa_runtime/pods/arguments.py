"""The arguments of a pod that files write in more than one way."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from medusa_runtime.files import source
from medusa_runtime.pods import models

_RESOURCE_FIELDS = {"claims", "limits", "requests"}
_RESOURCE_NAMES = {"gpu": "nvidia.com/gpu", "ephemeral_storage": "ephemeral-storage"}


def variables(value: Any) -> Any:
    """Give V1EnvVars for a dict. A template or an XCom, which stands for all of them, is left for later."""
    if isinstance(value, Mapping):
        return [models.model("V1EnvVar")(name=name, value=item) for name, item in value.items()]
    return models.build("V1EnvVar", value or [])


def requirements(value: Any) -> Any:
    """Give V1ResourceRequirements for any way of writing them."""
    if isinstance(value, Mapping) and any(key.startswith(("request_", "limit_")) for key in value):
        value = _from_amounts(value)
    elif isinstance(value, Mapping) and (unknown := sorted(value.keys() - _RESOURCE_FIELDS)):
        # Airflow sends a dict as it is, and Kubernetes drops the fields that it does not know.
        source.warn(
            f"container_resources has {', '.join(unknown)}, which Kubernetes ignores; "
            "write {'requests': {'memory': '1Gi'}, 'limits': {...}}"
        )
        value = {key: item for key, item in value.items() if key in _RESOURCE_FIELDS}
    return models.build("V1ResourceRequirements", value or None)


def _from_amounts(amounts: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Read Airflow 1.10's way, such as {"request_cpu": 1}."""
    found: dict[str, dict[str, Any]] = {"requests": {}, "limits": {}}
    for key, amount in amounts.items():
        side, _, name = key.partition("_")
        if f"{side}s" not in found or name not in ("cpu", "memory", *_RESOURCE_NAMES):
            raise TypeError(f"resources have no {key!r}; write one such as request_cpu or limit_memory")
        found[f"{side}s"][_RESOURCE_NAMES.get(name, name)] = amount
    return found


def find_template(task: Any, name: Any, dags_folder: str) -> str | None:
    """Look for a pod_template_file beside the DAG file, then from the top of the DAG folder."""
    dag = task.get_dag()
    folders = [dag.folder if dag else "", dags_folder]
    name = os.fspath(name).removeprefix("/opt/airflow/dags/")
    return next(filter(os.path.isfile, (os.path.join(folder, name) for folder in folders)), None)


def required_template(task: Any, dags_folder: str) -> str:
    path = find_template(task, task.pod_template_file, dags_folder)
    if not path:
        raise ValueError(f"the pod_template_file {task.pod_template_file} is not there; keep it in the DAG folder")
    return path


def read_template(path: str) -> str:
    with open(path, encoding="utf-8-sig") as file:
        return file.read()
