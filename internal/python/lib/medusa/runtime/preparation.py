"""Readies a task for one attempt: its context, its operator if it is mapped, and its templates."""

from __future__ import annotations

from typing import Any

from airflow.core import context, context_values, source
from airflow.core.mapped import MappedOperator
from airflow.core.operator import BaseOperator


def open_context(task: BaseOperator, facts: dict[str, Any]) -> context.Context:
    values = context.current = context_values.build(task, facts)
    return values


def unmap(values: context.Context) -> BaseOperator:
    """Give the operator that does the work of the context's instance."""
    task: BaseOperator = values["task"]
    if isinstance(task, MappedOperator):
        with source.blame(task._line, f"the task {task.task_id}"):
            task = task.unmap(values)
        context_values.bind(values, task)
    return task


def render(values: context.Context) -> BaseOperator:
    task = unmap(values)
    task.prepare_template()
    task.render_template_fields(values)
    return task


def map_label(values: context.Context) -> str:
    """Render map_index_template, which may use what the task has put in its context."""
    template, task = values.get("map_index_template"), values["task"]
    if template is None or values["ti"].map_index < 0:
        return ""
    with source.blame(task._line, f"map_index_template of the task {task.task_id}"):
        return str(task.get_template_env().from_string(template).render(values))
