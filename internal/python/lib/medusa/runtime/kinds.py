"""Decides what carries a task out: the scheduler, a command or Python."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from airflow.builtin.external import ExternalTaskSensor
from airflow.builtin.sensor import BaseSensorOperator
from airflow.core import templating
from airflow.core.mapped import MappedOperator
from airflow.core.operator import BaseOperator
from airflow.core.waiting import Condition, Waiting, is_watchable
from medusa.runtime import commands


def _class(task: BaseOperator) -> type[BaseOperator]:
    return task.operator_class if isinstance(task, MappedOperator) else type(task)


def kind(task: BaseOperator) -> str:
    """Give the flow.TaskKind. That of a mapped task is a forecast, which rendering settles for each instance."""
    has_hooks = task._pre_execute_hook or task._post_execute_hook
    if issubclass(_class(task), Waiting):
        is_patched = not vars(task).keys().isdisjoint(("execute", "poke", "pre_execute", "post_execute"))
        needs_python = has_hooks or is_patched or task.on_execute_callback or not is_watchable(_class(task))
        return "python" if needs_python else "wait"
    if isinstance(task, MappedOperator):
        found = "python" if has_hooks else commands.likely_kind(task.operator_class)
    else:
        found = commands.kind(task)
    # A task with an image of its own has no Python in which to call it.
    return "python" if task.on_execute_callback and found in ("empty", "shell") else found


def is_sensor(task: BaseOperator) -> bool:
    return issubclass(_class(task), BaseSensorOperator) and kind(task) == "python"


def watched_dag(task: BaseOperator) -> str | None:
    """Give the external_dag_id of an ExternalTaskSensor that the scheduler waits for, as the file wrote it."""
    if not isinstance(task, ExternalTaskSensor) or kind(task) != "wait":
        return None
    return str(task.external_dag_id)


def condition(task: BaseOperator, context: Mapping[str, Any]) -> Condition | None:
    """Give what a task, whose templates have been rendered, waits for."""
    return task.wait_condition(context) if isinstance(task, Waiting) and kind(task) == "wait" else None


def static_condition(task: BaseOperator) -> Condition | None:
    """Give the condition if it is the same for every attempt."""
    if not isinstance(task, Waiting) or kind(task) != "wait":
        return None
    if task.needs_context() or templating.Renderer(task, {}).needs_context(task):
        return None
    plain = copy.copy(task)
    plain.render_template_fields({})
    return condition(plain, {})
