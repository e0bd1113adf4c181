"""Decides what carries a task out, and gives the flow.Command of those that need no Python."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping
from typing import Any

from airflow.builtin.bash import BashOperator, text_environment
from airflow.builtin.empty import EmptyOperator
from airflow.core import source, templating
from airflow.core.operator import BaseOperator
from medusa.kjob import KJobOperator
from medusa.runtime import values
from medusa.runtime.folder import Folder

_EXECUTION = ("execute", "pre_execute", "post_execute")
_RENDERING = ("get_template_env", "prepare_template", "render_template", "render_template_fields")
_EXIT_CODES = range(256)


def _inherits(task: BaseOperator, base: type, methods: tuple[str, ...]) -> bool:
    return isinstance(task, base) and all(
        getattr(getattr(task, name), "__func__", None) is getattr(base, name) for name in methods
    )


def kind(task: BaseOperator) -> str:
    if task._pre_execute_hook or task._post_execute_hook:
        return "python"
    if _inherits(task, EmptyOperator, _EXECUTION):
        return "empty"
    if _inherits(task, KJobOperator, _EXECUTION):
        return "container"
    if isinstance(task, BashOperator) and _inherits(task, BashOperator, (*_EXECUTION, "get_env", "on_kill")):
        is_utf8 = task.output_encoding.lower().replace("-", "") == "utf8"
        return "shell" if is_utf8 and not task.output_processor else "python"
    return "python"


def likely_kind(operator: type[BaseOperator]) -> str:
    """Give the kind of a mapped task, whose arguments are not known yet. Rendering settles it."""
    for base, name in ((EmptyOperator, "empty"), (KJobOperator, "container"), (BashOperator, "shell")):
        if issubclass(operator, base) and all(getattr(operator, each) is getattr(base, each) for each in _EXECUTION):
            return name
    return "python"


def pod(task: BaseOperator) -> dict[str, Any] | None:
    """Give what executor_config asks of the task's pod."""
    return None


def image(task: BaseOperator) -> str:
    """Give the image that executor_config names, in any of its three spellings."""
    config = task.executor_config
    if not config:
        return ""
    if not isinstance(config, Mapping):
        raise TypeError(f"executor_config must be a dict, not {config!r}")
    settings = {**config.get("KubernetesExecutor", {}), **config}
    settings.pop("KubernetesExecutor", None)
    containers = getattr(getattr(settings.get("pod_override"), "spec", None), "containers", None)
    name = settings.pop("image", None) or (containers and containers[0].image) or ""
    if settings:
        source.warn(
            f"of executor_config, only the image has an effect in Medusa ({', '.join(sorted(settings))})", task._line
        )
    return values.text(name, "the image")


def rendered(task: BaseOperator) -> dict[str, Any] | None:
    """Give the command of a task whose templates have been rendered."""
    if isinstance(task, KJobOperator) and kind(task) == "container":
        if not task.image:
            raise ValueError("image must not be empty")
        return {
            "script": _script(task.script, "script"),
            "image": values.text(task.image, "image"),
            "env": text_environment(task.env),
            "push_output": bool(task.do_xcom_push),
        }
    if isinstance(task, BashOperator) and kind(task) == "shell":
        codes = task.skip_on_exit_code
        return {
            "script": _script(task.bash_command, "bash_command"),
            "image": image(task),
            "env": text_environment(task.env),
            "replace_env": task.env is not None and not task.append_env,
            "cwd": os.fspath(task.cwd or ""),
            "skip_exit_codes": sorted(codes) if isinstance(codes, list) else [c for c in _EXIT_CODES if c in codes],
            "push_output": bool(task.do_xcom_push),
        }
    return None


def _script(value: Any, name: str) -> str:
    if "\0" in values.text(value, name):
        raise ValueError(f"{name} must not hold a NUL character")
    return str(value)


def static(task: BaseOperator, folder: Folder) -> dict[str, Any] | None:
    """Give the command if it is the same for every attempt."""
    if kind(task) not in ("shell", "container") or not _inherits(task, BaseOperator, _RENDERING):
        return None
    if templating.Renderer(task, {}).needs_context(task):
        return None
    plain = copy.copy(task)
    plain.render_template_fields({})
    command = rendered(plain)
    # A path into the DAG folder must lead to the run's pinned copy, which only rendering knows.
    texts = [leaf for leaf in templating.leaves(command, set()) if isinstance(leaf, str)]
    return None if any(map(folder.is_named_in, texts)) else command
