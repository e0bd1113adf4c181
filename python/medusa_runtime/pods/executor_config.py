"""What executor_config asks of the pod of a Python or shell task."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from medusa_runtime.files import source
from medusa_runtime.pods import arguments, models

# The keys of Airflow 1.10's KubernetesExecutor dict, by the part of the pod that has a field of that name.
_METADATA = "annotations labels namespace".split()
_SPEC = """affinity dns_policy host_network init_containers node_selector priority_class_name scheduler_name
    security_context service_account_name tolerations volumes""".split()
_CONTAINER = "image_pull_policy ports volume_mounts".split()
_OLD_NAMES = {
    "dnspolicy": "dns_policy",
    "hostnetwork": "host_network",
    "node_selectors": "node_selector",
    "schedulername": "scheduler_name",
}


def _settings(task: Any) -> dict[str, Any]:
    config = task.executor_config
    if not isinstance(config, Mapping):
        raise TypeError(f"executor_config must be a dict, not {config!r}")
    settings = {**(config.get("KubernetesExecutor") or {}), **config}
    return {_OLD_NAMES.get(key, key): value for key, value in settings.items() if key != "KubernetesExecutor" and value}


def image(task: Any) -> Any:
    settings = _settings(task)
    containers = models.to_json(settings.get("pod_override") or {}, "V1Pod").get("spec", {}).get("containers")
    if settings.get("image"):
        return settings["image"]
    return (containers and containers[0].get("image")) or ""


def pod(task: Any, dags_folder: str) -> dict[str, Any] | None:
    """Give the flow.Pod, or None if an image is all that is asked."""
    settings = _settings(task)
    settings.pop("image", None)
    if not settings:
        return None

    def take(names: list[str]) -> dict[str, Any]:
        return {name: settings.pop(name) for name in names if name in settings}

    amounts = take([key for key in settings if key.startswith(("request_", "limit_"))])
    container = {
        **take(_CONTAINER),
        "env": arguments.variables(settings.pop("envs", None)),
        "resources": arguments.requirements(settings.pop("resources", amounts)),
    }
    spec = {**take(_SPEC), "containers": [container]}
    names = settings.pop("image_pull_secrets", None)
    if names:
        spec["image_pull_secrets"] = (
            [{"name": n.strip()} for n in names.split(",")] if isinstance(names, str) else names
        )
    layers = [{"metadata": take(_METADATA), "spec": spec}, settings.pop("pod_override", None)]
    template = ""
    name = settings.pop("pod_template_file", None)
    if name:
        if path := arguments.find_template(task, name, dags_folder):
            template = arguments.read_template(path)
        else:
            source.warn(f"the pod_template_file {name} is not there, so it has no effect", source.line_of(task))
    for key in settings:
        source.warn_ignored(f"executor_config's {key}", source.line_of(task))
    return {"template": template, "layers": [models.to_json(layer, "V1Pod") for layer in layers if layer]}
