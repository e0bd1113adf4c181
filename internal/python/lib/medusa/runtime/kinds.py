"""Decides what carries a task out: the scheduler, a command or Python."""

from __future__ import annotations

from airflow.core.mapped import MappedOperator
from airflow.core.operator import BaseOperator
from medusa.runtime import commands


def operator_class(task: BaseOperator) -> type[BaseOperator]:
    return task.operator_class if isinstance(task, MappedOperator) else type(task)


def kind(task: BaseOperator) -> str:
    """Give the flow.TaskKind. That of a mapped task is a forecast, which rendering settles for each instance."""
    if not isinstance(task, MappedOperator):
        return commands.kind(task)
    return "python" if task._pre_execute_hook or task._post_execute_hook else commands.likely_kind(task.operator_class)
