"""Decides what carries a task out, and gives the flow.Command of those that need no Python."""

from __future__ import annotations

import copy
import os
from typing import Any

from airflow.builtin.bash import BashOperator, exit_codes, script_text, text_environment
from airflow.builtin.empty import EmptyOperator
from airflow.core import configuration, context, source, templating
from airflow.core.mapped import MappedOperator
from airflow.core.operator import BaseOperator
from medusa.containers import executor_config, overrides
from medusa.containers.base import ContainerOperator
from medusa.kjob import KJobOperator
from medusa.runtime import blanks, values
from medusa.runtime.folder import Folder

_EXECUTION = ("execute", "pre_execute", "post_execute")
_RENDERING = ("get_template_env", "prepare_template", "render_template", "render_template_fields")


def _inherits(task: BaseOperator, base: type, methods: tuple[str, ...]) -> bool:
    if not isinstance(task, base):
        return False
    for name in methods:
        if getattr(getattr(task, name), "__func__", None) is not getattr(base, name):
            return False
    return True


def kind(task: BaseOperator) -> str:
    if isinstance(task, ContainerOperator):
        if overrides.is_one_job(type(task)) and not task._post_execute_hook:
            return "container"
        source.warn(str(overrides.refusal(type(task))), task._line)
    if task._pre_execute_hook or task._post_execute_hook:
        return "python"
    if _inherits(task, EmptyOperator, _EXECUTION):
        return "empty"
    if isinstance(task, BashOperator) and _inherits(task, BashOperator, (*_EXECUTION, "get_env", "on_kill")):
        is_utf8 = task.output_encoding.lower().replace("-", "") == "utf8"
        return "shell" if is_utf8 and not task.output_processor else "python"
    return "python"


def likely_kind(operator: type[BaseOperator]) -> str:
    """Give the kind of a mapped task, whose arguments are not known yet. Rendering settles it."""
    if issubclass(operator, ContainerOperator):
        return "container" if overrides.is_one_job(operator) else "python"
    for base, name in ((EmptyOperator, "empty"), (BashOperator, "shell")):
        if issubclass(operator, base) and all(getattr(operator, each) is getattr(base, each) for each in _EXECUTION):
            return name
    return "python"


def _has_own_pod(task: BaseOperator) -> bool:
    operator = task.operator_class if isinstance(task, MappedOperator) else type(task)
    return issubclass(operator, ContainerOperator) and not issubclass(operator, KJobOperator)


def pod(task: BaseOperator) -> dict[str, Any] | None:
    """Give the flow.Pod that executor_config asks for."""
    if not task.executor_config:
        return None
    if _has_own_pod(task):
        source.warn("executor_config has no effect on a pod or Docker task, as no other pod launches it", task._line)
        return None
    return executor_config.pod(task)


def image(task: BaseOperator) -> str:
    """Give the image that executor_config names, in any of its three spellings."""
    return values.text(executor_config.image(task), "the image") if task.executor_config else ""


def _command(task: BaseOperator, task_kind: str) -> dict[str, Any] | None:
    if isinstance(task, ContainerOperator) and task_kind == "container":
        return overrides.command(task, context.current)
    if not (isinstance(task, BashOperator) and task_kind == "shell"):
        return None
    return {
        "script": script_text(task.bash_command, "bash_command"),
        "image": image(task),
        "env": text_environment(task.env),
        "replace_env": task.env is not None and not task.append_env,
        "cwd": os.fspath(task.cwd or ""),
        "skip_exit_codes": exit_codes(task.skip_on_exit_code),
        "push_output": bool(task.do_xcom_push),
    }


def _names_folder(command: dict[str, Any], folder: Folder) -> bool:
    return folder.is_named_in("\n".join([leaf for leaf in templating.leaves(command, set()) if isinstance(leaf, str)]))


def rendered(task: BaseOperator) -> dict[str, Any] | None:
    """Give the command of a task whose templates have been rendered."""
    command, top = _command(task, kind(task)), configuration.defaults.get(("core", "dags_folder"))
    if command and top and _names_folder(command, folder := Folder(top)):
        command["code_paths"] = sorted({prefix[:-1] for prefix in folder.prefixes}, key=len, reverse=True)
    return command


def static(task: BaseOperator, task_kind: str, folder: Folder) -> dict[str, Any] | None:
    """Give the command if it is the same for every attempt, but for its blanks."""
    if source.clocks or not _inherits(task, BaseOperator, _RENDERING):
        return None
    if (aside := blanks.set_aside(task)) is None:
        return None
    if isinstance(task, ContainerOperator) and (overrides.has_prelude(task) or task.varies()):
        return None
    plain, renderer, (with_blanks, names) = copy.copy(task), templating.Renderer(task, {}), aside
    for name in templating.field_names(task):
        with source.blame(task._line, f"{name} of the task {task.task_id}"):
            value = getattr(task, name)
            if value is not None and (done := with_blanks.get(name) or renderer.render(value)) is not value:
                setattr(plain, name, done)
    try:
        command = _command(plain, task_kind)
    except (TypeError, ValueError) as error:
        if not _has_own_pod(task):
            raise
        # Airflow finds these only when the task runs, so the file's other tasks must load.
        source.warn(f"the task {task.task_id} will fail: {error}", task._line)
        return None
    # A path into the DAG folder must lead to the run's pinned copy, which only rendering knows.
    if command is None or _names_folder(command, folder):
        return None
    return {**command, "blanks": names} if names else command
