"""Tasks that run until they are stopped."""

from __future__ import annotations

from typing import TypeVar

from airflow.core.operator import BaseOperator
from airflow.core.xcom_arg import XComArg

T = TypeVar("T", bound="BaseOperator | XComArg")


def streaming(task: T) -> T:
    """Keep a task out of its DAG's runs. `medusa streams start` starts it, and it is restarted whenever it ends."""
    operator = task.operator if type(task) is XComArg else task
    if not isinstance(operator, BaseOperator):
        advice = "; call it to make one" if callable(task) else ""
        raise TypeError(f"streaming() takes one task, not {task!r:.100}{advice}")
    operator._is_streaming = True
    return task
